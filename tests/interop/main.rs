//! Sessions against software that others wrote. The scripts `.ci/mcp`, `.ci/llama` and `.ci/litellm`
//! install it and run their part.

mod everything;
mod harness;
mod litellm;
mod llama;
mod servers;

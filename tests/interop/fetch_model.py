"""Downloads SmolLM2-135M-Instruct (by Hugging Face, Apache-2.0) and saves it for llama.cpp.

Usage: fetch_model.py OUTPUT. The converter that llama.cpp comes with would need PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (it teaches NumPy the type of the weights, bfloat16)
import numpy
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file


def download(name: str) -> Path:
    return Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name))


def describe(writer: gguf.GGUFWriter, config: dict) -> None:
    for add, key in [
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_bos_token_id, "bos_token_id"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_eos_token_id, "eos_token_id"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ]:
        add(config[key])


def add_vocabulary(writer: gguf.GGUFWriter, tokenizer: dict) -> None:
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])


def interleaved(weight: numpy.ndarray, head_size: int) -> numpy.ndarray:
    """Hugging Face rotates the two halves of a head against each other, llama.cpp its neighbours."""
    order = numpy.arange(head_size).reshape(2, -1).T.flatten()
    return weight.reshape(-1, head_size, weight.shape[1])[:, order].reshape(weight.shape)


def add_weights(writer: gguf.GGUFWriter, config: dict) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(download("model.safetensors")).items():
        layer = names.get_name(name.removesuffix(".weight"))
        if layer.endswith(("attn_q", "attn_k")):
            weight = interleaved(weight, config["hidden_size"] // config["num_attention_heads"])
        kind = gguf.GGMLQuantizationType["Q8_0" if weight.ndim > 1 else "F32"]
        packed = gguf.quantize(weight.astype(numpy.float32), kind)
        writer.add_tensor(f"{layer}.weight", packed, raw_dtype=kind)


def main(output: str) -> None:
    config = json.loads(download("config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    describe(writer, config)
    add_vocabulary(writer, json.loads(download("tokenizer.json").read_bytes()))
    add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1])

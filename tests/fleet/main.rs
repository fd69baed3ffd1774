//! Many sessions on files: finding, reaching, rewinding, erasing, importing and rehearsing them.

mod desk;
mod erasing;
mod following;
mod importing;
mod queries;
mod recovering;
mod refused;
mod rehearsing;
mod released;
mod remote;
mod rewinding;

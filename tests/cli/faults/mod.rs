//! Every tool, under every fault: the right result, or a clear error with everything as it was.

mod children;
mod files;
mod resources;
mod signals;
mod trial;

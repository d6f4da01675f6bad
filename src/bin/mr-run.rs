fn main() -> std::process::ExitCode {
    mr_tools::cli::main::<mr_tools::cli::run::RunArgs>()
}

fn main() -> std::process::ExitCode {
    pmo::main()
}

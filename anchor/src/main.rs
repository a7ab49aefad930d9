fn main() -> std::process::ExitCode {
    fairplay_anchor::main()
}

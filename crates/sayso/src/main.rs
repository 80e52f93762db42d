use std::process::ExitCode;

fn main() -> ExitCode {
    sayso::main()
}

/// With the C library's allocator, reading and scoring an n-best list spends twice as long in the
/// kernel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pmo::main()
}

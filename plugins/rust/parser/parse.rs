//! Has rustc parse the source on stdin, and expand no macro. The plugin protocol's Parser says what the exit codes mean.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::process::{exit, Command, Stdio};

const REJECTED: i32 = 65;
const BUSY: i32 = 75;

fn check() -> io::Result<i32> {
    io::copy(&mut io::stdin(), &mut File::create("source.txt")?)?;
    // box/build.sh names the compiler and the edition that it builds every program with.
    let output = Command::new(env!("SANDBOX_RUSTC"))
        .env("RUSTC_BOOTSTRAP", "1") // No stable option stops after parsing.
        .args(["--edition", env!("SANDBOX_EDITION"), "-Zunpretty=normal", "--error-format=short", "source.txt"])
        .stdout(Stdio::null())
        .output()?;
    if output.status.success() {
        return Ok(0);
    }
    for line in String::from_utf8_lossy(&output.stderr).lines() {
        if let Some((place, rest)) = line.strip_prefix("source.txt:").and_then(|line| line.split_once(": error")) {
            println!("{}: {}", place, rest.split_once(": ").map_or(rest, |(_, message)| message));
            return Ok(REJECTED);
        }
    }
    Ok(1)
}

fn main() {
    exit(check().unwrap_or_else(|error| if error.kind() == ErrorKind::NotFound { 1 } else { BUSY }));
}

#!/bin/bash
# Packs a static Linux binary, with Moses' program names, man pages and shell completions,
# and prints the archive's path.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}

cargo rustc --locked --profile dist --bin pmo -- -C target-feature=+crt-static -C strip=symbols
name=$("$target/dist/pmo" --version | tr ' ' -)-$(uname -m)-linux
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

install -D "$target/dist/pmo" "$stage/$name/bin/pmo"
"$stage/$name/bin/pmo" --quiet install-links "$stage/$name/bin"
"$stage/$name/bin/pmo" install-docs "$stage/$name/share"
cp -r README.md LICENSE docs python scripts "$stage/$name"
tar -czf "$target/$name.tar.gz" -C "$stage" --exclude __pycache__ "$name"
echo "$target/$name.tar.gz"

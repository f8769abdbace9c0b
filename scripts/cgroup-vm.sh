#!/bin/sh
# Checks the use of cgroup v2 against a real kernel, in an emulated machine with no network or disk.
# It needs x86-64 Linux, qemu-system-x86_64 and cpio, and no privileges. The checks are in test/cgroupvm.
set -eu
if [ $# -ne 1 ] || [ ! -r "$1" ]; then
	echo "usage: $0 KERNEL, a readable image of Linux 5.7 or later, such as Debian's /boot/vmlinuz-*" >&2
	exit 2
fi
kernel=$(realpath "$1")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

mkdir -p "$root/dev" "$root/proc" "$root/sys" "$root/tmp"
go build -o "$root/init" ./test/cgroupvm
go build -o "$root/shamal" ./cmd/shamal
cp test/cluster/testdata/errand.wasm "$root"
for library in $(ldd "$root/shamal" | grep -o '/[^ ]*'); do
	cp --parents --dereference "$library" "$root"
done
chmod -R a+rX "$root"
(cd "$root" && find . | cpio -o -H newc >"$work/initrd")

timeout --foreground 600 qemu-system-x86_64 -nodefaults -nic none -display none -serial stdio -no-reboot \
	-accel tcg -cpu max -m 1536 -kernel "$kernel" -initrd "$work/initrd" \
	-append 'console=ttyS0 loglevel=1 panic=-1 CGROUP_VM=1' </dev/null | tee "$work/console"
grep -q '^verdict: PASS' "$work/console"

#!/bin/sh
# Runs the encoder's tests on an emulated Ice Lake, for machines without AVX-512 (QEMU has none).
# It takes a few minutes, and leaves out the real models.
#
# On Debian: apt-get install bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage cpio
set -eu
package=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p cd root/tmp

apt-get -qq download busybox-static "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ { print $2 }')"
for deb in *.deb; do dpkg -x "$deb" debs; done
cp debs/boot/vmlinuz-* cd/linux
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 cd
# Without noxsaves and clearcpuid, Linux distrusts the emulator's register sizes and turns AVX off.
echo 'default linux initrd=initrd console=ttyS0 quiet noxsaves clearcpuid=xsavec,fsrm,pku mitigations=off' >cd/isolinux.cfg

CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go test -C "$package" -c -o "$work/root/test"
cp "$(find debs -type f -path '*bin/busybox')" root
cat >root/init <<EOF
#!/busybox sh
# Go's collector has an AVX-512 path of its own, which corrupts the heap under Bochs 2.7.
GODEBUG=cpu.avx512bw=off SLUICE_TEST_KERNELS=vnni /test -test.v -test.skip Pinned
/busybox sleep 1
/busybox poweroff -f
EOF
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc) >cd/initrd
genisoimage -quiet -o cd.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table cd

cat >bochsrc <<EOF
cpu: model=corei7_icelake_u, ips=200000000
megs: 1024
ata0-master: type=cdrom, path=cd.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=output
display_library: term
sound: driver=dummy
log: /dev/null
EOF
echo continue | TERM=vt100 timeout 1500 bochs -q -f bochsrc >/dev/null || true # it exits 1 on power off
cat output
grep -q '^PASS' output

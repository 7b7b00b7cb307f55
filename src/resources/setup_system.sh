#!/bin/sh
# Runs while an image is built.
#   setup_system.sh runtime|builder PYTHON    Python (a version, or "any") and the system's libraries, or build tools
set -eu
role=$1 python=python$2
[ "$2" != any ] || python=python3
missing=

# want PROBE DEBIAN-PACKAGES OTHER-PACKAGES
want() {
	case $1 in
	lib*) /sbin/ldconfig -p | grep -q "$1" ;;
	/*) [ -e "$1" ] ;;
	*) command -v "$1" >/dev/null ;;
	esac && return
	if command -v apt-get >/dev/null; then missing="$missing $2"; else missing="$missing $3"; fi
}

if ! getconf GNU_LIBC_VERSION >/dev/null 2>&1; then
	echo "This base image has no glibc, which AMD's libraries need. Choose another." >&2
	exit 1
fi
# Enterprise Linux's own python3 is too old for JAX.
if [ "$python" = python3 ] && command -v dnf >/dev/null && ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
	python=python3.12
fi
if ! "$python" -c 'import ensurepip' 2>/dev/null; then want /nonexistent "$python-venv" "$python"; fi
if ! [ -e /etc/ssl/ca-bundle.pem ] && ! [ -e /etc/pki/tls/cert.pem ]; then
	want /etc/ssl/certs/ca-certificates.crt ca-certificates ca-certificates
fi
want libstdc++.so.6 libstdc++6 libstdc++
want libatomic.so.1 libatomic1 libatomic
if [ "$role" = builder ]; then
	want git git git
	want g++ g++ gcc-c++
	want patch patch patch
	want perl perl perl
	want which debianutils which
	want xxd xxd vim-common
	want /usr/include/numa.h libnuma-dev numactl-devel
fi

# shellcheck disable=SC2086 # a list of words
if [ -z "$missing" ]; then
	:
elif command -v apt-get >/dev/null; then
	apt-get update
	DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing
	rm -rf /var/lib/apt/lists/*
elif command -v dnf >/dev/null; then
	dnf install -y $missing
	dnf clean all
else
	echo "This base image has neither apt nor dnf, and lacks:$missing. Add them to it." >&2
	exit 1
fi
"$python" -m venv /opt/venv

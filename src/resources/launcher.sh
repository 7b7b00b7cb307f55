#!/bin/sh
# Starts a copy of rocstrap with the libraries that came with it. Going through the loader keeps them from its children.
self=$(readlink -f "$0")
here=${self%/*}
export ROCSTRAP_HELPER="$here/rocstrap-helper"
floor=@FLOOR@
libraries=$self.d
loader=/lib64/ld-linux-x86-64.so.2
# The newer glibc serves: the container's own libraries may need all of the container's.
version=$(getconf GNU_LIBC_VERSION 2>/dev/null)
if ! [ "${version##*.}" -ge "$floor" ] 2>/dev/null; then
	libraries=$libraries:$here/glibc
	loader=$here/glibc/ld.so
fi
exec "$loader" --library-path "$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$self.d/${self##*/}" "$@"

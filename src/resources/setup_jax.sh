#!/bin/sh
# Runs while an image is built.
#   setup_jax.sh packages REQUIREMENT...    from the Python index
#   setup_jax.sh plugin PROJECT VERSION     PROJECT-pjrt and PROJECT-plugin, from /wheels
set -eu
[ ! -s /run/secrets/python-index ] || PIP_INDEX_URL=$(cat /run/secrets/python-index)
[ -z "${PIP_INDEX_URL:-}" ] || export PIP_INDEX_URL

pip_install() {
	/opt/venv/bin/python -m pip install --no-cache-dir --disable-pip-version-check "$@"
}

if [ "$1" = packages ]; then
	shift
	[ ! -d /wheels ] || set -- --find-links /wheels "$@"
	pip_install "$@"
	exit
fi
abi=$(/opt/venv/bin/python -c 'import sys; print("cp%d%d%s" % (*sys.version_info[:2], sys.abiflags))')
requirement=$2-plugin==$3
if [ -n "$(find /wheels -name '*_plugin-*')" ]; then
	requirement=$(find /wheels -name "*_plugin-*-$abi-*" | head -n 1)
fi
if [ -z "$requirement" ]; then
	echo "There is no $2-plugin wheel for this image's Python, $abi. Build one, or choose another with --python." >&2
	exit 1
fi
pip_install --no-deps /wheels/*_pjrt-*.whl "$requirement"

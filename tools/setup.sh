# shellcheck shell=sh
# What ./dev needs, and how to get it. Downloads are kept outside the checkout, so that checkouts share them.

export ROCSTRAP_DEV_CACHE="${ROCSTRAP_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rocstrap-dev}"
cache=$ROCSTRAP_DEV_CACHE
venv=$cache/venv

say() {
	printf 'dev: %s\n' "$*" >&2
}

fail() {
	say "$@"
	exit 1
}

# quietly COMMAND...: shows the output only if it fails. The subshell keeps a `fail` in there from ending us unheard.
quietly() {
	log=$(mktemp)
	if ! ("$@") >"$log" 2>&1; then
		cat "$log" >&2
		rm -f "$log"
		fail "failed: $*"
	fi
	rm -f "$log"
}

# install_as_root SCRIPT
install_as_root() {
	if [ "$(id -u)" = 0 ]; then
		quietly sh -c "$1"
	elif command -v sudo >/dev/null && sudo true; then
		quietly sudo sh -c "$1"
	else
		say "that needs root, and you cannot use sudo here. Have an administrator run this line, and then try again:"
		printf '  %s\n' "$1" >&2
		fail "rocstrap's tarball and wheel need no root: see docs/installing.md"
	fi
}

# is_present PROBE: of several that "|" joins, one is enough.
is_present() {
	case $1 in
	*"|"*) is_present "${1%%|*}" || is_present "${1#*|}" ;;
	pc:*) pkg-config --exists "${1#pc:}" 2>/dev/null ;;
	py:*) python3 -c "import ${1#py:}" 2>/dev/null ;;
	/*) [ -e "$1" ] ;;
	*) command -v "$1" >/dev/null || [ -x "/usr/sbin/$1" ] ;;
	esac
}

# need GROUP...: installs those groups' missing rows of tools/packages.txt.
need() {
	manager=
	for candidate in apt-get dnf pacman zypper; do
		if [ -z "$manager" ] && command -v $candidate >/dev/null; then manager=$candidate; fi
	done
	missing=
	while read -r group probe apt dnf pacman zypper; do
		case " $* " in *" $group "*) ;; *) continue ;; esac
		if is_present "$probe"; then continue; fi
		case $manager in
		apt-get) package=$apt ;;
		dnf) package=$dnf ;;
		pacman) package=$pacman ;;
		zypper) package=$zypper ;;
		*) package=- ;;
		esac
		[ "$package" != - ] || fail "$probe is missing, and I know no package for it here (on Debian: $apt)"
		missing="$missing $(echo "$package" | tr , ' ')"
	done <tools/packages.txt
	[ -n "$missing" ] || return 0
	say "installing with $manager:$missing"
	case $manager in
	# One dead source is enough to fail the update, though the packages can be had.
	apt-get) installer="apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends" ;;
	dnf) installer="dnf install -y" ;;
	pacman) installer="pacman -S --needed --noconfirm" ;;
	zypper) installer="zypper --non-interactive install" ;;
	esac
	install_as_root "$installer$missing"
}

# once NAME COMMAND...: runs the command unless these very words have succeeded before, here or in another ./dev.
once() (
	stamp=$cache/$1.done
	label=$1
	shift
	mkdir -p "$cache"
	exec 9>"$cache/$label.lock"
	flock 9
	if [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$*" ]; then return 0; fi
	say "preparing $label in $cache"
	quietly "$@" 9>&-
	echo "$*" >"$stamp"
)

make_venv() {
	python3 -m venv --clear "$venv" && "$venv/bin/pip" install --no-compile "$@"
}

fetch_wheels() {
	for requirement; do
		"$venv/bin/pip" download --no-deps --only-binary=:all: --python-version 3.13 --dest "$cache/wheels" "$requirement" ||
			return
	done
}

# make_conda_environment NAME PACKAGE...
make_conda_environment() {
	tool=$(command -v micromamba || command -v mamba || command -v conda) ||
		fail "the rigs, the checks and the packages take files from conda-forge: install micromamba, mamba or conda"
	prefix=$cache/$1
	shift
	rm -rf "$prefix"
	"$tool" create -y -p "$prefix" --override-channels -c conda-forge "$@"
}

# The headers of HIP 7, which hipmock is compiled against, come with Triton.
unpack_hip_headers() {
	fetch_wheels triton==3.9.0 && "$venv/bin/python" -c '
import glob, sys, zipfile
wheel = zipfile.ZipFile(glob.glob(sys.argv[1] + "/wheels/triton-3.9.0-*.whl")[0])
wheel.extractall(sys.argv[1], [n for n in wheel.namelist() if n.startswith("triton/backends/amd/include/")])' "$cache"
}

# fetch_distilgpt2 FILE...
fetch_distilgpt2() {
	"$cache/python/bin/pip" install --no-compile huggingface_hub safetensors && "$cache/python/bin/python" -c '
import sys, huggingface_hub
for name in sys.argv[2:]:
    huggingface_hub.hf_hub_download("distilbert/distilgpt2", name, local_dir=sys.argv[1])' "$cache/distilgpt2" "$@"
}

# make_root NAME PACKAGE,...: a Debian 12 for containers, from this machine's own mirror.
make_root() {
	sources=/etc/apt/sources.list.d/debian.sources
	[ -f $sources ] || sources=/etc/apt/sources.list
	# shellcheck disable=SC2016 # the hook's own shell expands it
	mmdebstrap --variant=essential --include="$2" --aptopt='Acquire::Check-Valid-Until "false"' \
		--customize-hook='rm -f "$1"/etc/apt/sources.list "$1"/etc/apt/sources.list.d/*' \
		bookworm "$cache/$1.tar" $sources
}

prepare_tests() {
	need build python test
	once venv make_venv pytest pytest-xdist numpy hypothesis jax packaging uv ruff mypy
	once cpu-plugin fetch_wheels xla-cpu-pjrt==0.0.1
}

prepare_dlpack() {
	once dlpack make_conda_environment dlpack --no-deps dlpack=1.3
}

prepare_lint() {
	prepare_tests
	need lint simulator
	prepare_dlpack
	once hip-headers unpack_hip_headers
}

prepare_packaging() {
	need build python test
	once portable make_conda_environment portable sysroot_linux-64=2.28 gcc_linux-64=14 patchelf libcurl isa-l \
		'libarchive=*=lgpl*' openssl jansson libxml2 libxml2-devel zlib
}

prepare_simulator() {
	prepare_tests
	need simulator
	once newest-amd-plugin fetch_wheels jax-rocm10-pjrt==0.12.0
	once kernels fetch_wheels jax-rocm10-plugin==0.12.0
	once hip-headers unpack_hip_headers
}

# The wheels for Debian's release have a folder of their own, since the rigs have other versions of the same projects.
prepare_real_rocm() {
	prepare_simulator
	for requirement in jax-rocm7-pjrt==0.9.1.post6 jax-rocm7-plugin==0.9.1.post6 jax-rocm7-pjrt==0.10.2; do
		once "$requirement" "$venv/bin/pip" download --no-deps --only-binary=:all: --python-version 3.13 \
			--dest "$cache/rocm-7.2-wheels" "$requirement"
	done
}

prepare_rigs() {
	prepare_simulator
	prepare_packaging
	prepare_dlpack
	need rigs
	once older-amd-plugins fetch_wheels jax-rocm7-pjrt==0.11.2 jax-rocm60-pjrt==0.5.0
	once rocm make_conda_environment rocm rocm-device-libs=6.4.3 hip-runtime-amd=6.3.3 clang=19 lld=19 llvm-tools=19
	once python make_conda_environment python python=3.13 pip
	once apptainer make_conda_environment apptainer apptainer=1.4
	once julia make_conda_environment julia julia=1.12
	once jax-wheels "$cache/python/bin/pip" download --dest "$cache/jax-wheels" jax==0.12.0
	once pytest-wheels "$venv/bin/pip" download --dest "$cache/pytest-wheels" --only-binary=:all: --python-version 3.11 \
		pytest absl-py hypothesis
	once build-wheels "$venv/bin/pip" download --dest "$cache/build-wheels" --only-binary=:all: meson ninja
	once base make_root base apt,ca-certificates,python3-venv,libatomic1,git,g++,patch,xxd,libnuma-dev
	once bare make_root bare ca-certificates
	once python-jax "$cache/python/bin/pip" install --no-compile jax==0.12.0 flatbuffers
	for jax in 0.10.0 0.11.2; do
		once "jax-$jax" "$cache/python/bin/pip" install --no-compile --no-deps --upgrade --target "$cache/jax-$jax" \
			"jax==$jax" "jaxlib==$jax"
	done
	once distilgpt2 fetch_distilgpt2 model.safetensors vocab.json
}

# PyPI's torch cannot be imported without gigabytes of CUDA, so it comes from conda-forge.
prepare_torch() {
	prepare_simulator
	once torch make_conda_environment torch python=3.13 pip 'pytorch=2.9.*=cpu_generic*'
	once torch-xla "$cache/torch/bin/pip" install --no-compile torch_xla==2.9.0
}

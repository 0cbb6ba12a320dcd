# shellcheck shell=bash
# Finds the programs that the tests and linters need, and installs those that are missing.
# Source it from the repository's root.

source editors/lib.sh

# Usage: need TOOL...
need() {
  local tool
  for tool; do
    case $tool in
      # provide CHECK APT_PACKAGES CONDA_PACKAGES
      c) provide 'have cc gcc objcopy' 'gcc libc6-dev binutils' 'gcc binutils c-compiler' ;;
      c++) provide 'have g++' g++ gxx ;;
      fortran) provide 'have gfortran' gfortran gfortran ;;
      python) provide 'have python3' python3 python ;;
      go) provide 'have go' golang-go go-nocgo ;;
      open-mpi) provide have_open_mpi 'openmpi-bin libopenmpi-dev' 'openmpi=4 openmpi-mpicc openmpi-mpicxx openmpi-mpifort' ;;
      mpich) provide 'have mpicc.mpich mpiexec.mpich' 'mpich libmpich-dev' '' ;;
      valgrind) provide 'have valgrind' valgrind valgrind ;;
      packers) provide 'have tar xz bzip2 zip' 'tar xz-utils bzip2 zip' 'tar xz bzip2 zip' ;;
      gdb) provide 'have gdb' gdb gdb ;;
      elfutils) provide 'have eu-stack' elfutils elfutils ;;
      python-mpi) provide have_pip python3-pip 'python pip' && pip_install python-mpi py-spy 'mpi4py>=4.1' ;;
      slurm) provide 'have sbatch /usr/sbin/slurmctld /usr/sbin/slurmd /usr/sbin/munged' 'munge slurmctld slurmd slurm-client' '' ;;
      installers) provide have_venv 'python3-pip python3-venv' 'python pip' && pip_install installers pipx uv ;;
      dwz) provide 'have dwz' dwz '' ;;
      debuginfod) provide 'have debuginfod' debuginfod '' ;;
      cross-compilers)
        provide 'have aarch64-linux-gnu-gcc powerpc64le-linux-gnu-gcc qemu-aarch64 qemu-ppc64le' \
          'gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-powerpc64le-linux-gnu libc6-dev-ppc64el-cross qemu-user' ''
        ;;
      cross-rust) provide have_cross_rust '' 'rust rust-std-aarch64-unknown-linux-gnu rust-std-powerpc64le-unknown-linux-gnu' ;;
      git | tmux | shellcheck) provide "have $tool" "$tool" "$tool" ;;
      node) provide have_node 'nodejs npm' 'nodejs=22' ;;
      neovim) provide have_neovim neovim nvim ;;
      chromium) provide have_chromium 'chromium fonts-dejavu-core' '' ;;
      helix) provide 'have hx' hx helix ;;
      luacheck) provide 'have luacheck' lua-check '' ;;
      code-server | lua-language-server | stylua | actionlint) provide "have $tool" '' "$tool" ;;
      release-compiler) [[ $OSTYPE != linux* ]] || old_glibc_compiler "$(uname -m)" >/dev/null ;;
      *) echo "No such tool: $tool" >&2 && exit 2 ;;
    esac || {
      missing=$tool
      return 1
    }
  done
}

# conda-forge comes first where distributions are often too old, or slow to install.
provide() {
  local check=$1 apt_packages=$2 conda_packages=$3 manager managers=(apt conda)
  [[ $tool == node || $tool == neovim || $tool == helix || $tool == go ]] && managers=(conda apt)
  $check && return
  for manager in "${managers[@]}"; do
    # shellcheck disable=SC2086 # The lists are words.
    if [[ $manager == apt && -n $apt_packages ]]; then
      apt_install $apt_packages
    elif [[ $manager == conda && -n $conda_packages ]]; then
      conda_install "$tool" $conda_packages && PATH=$cache/$tool/bin:$PATH
    fi
    $check && return
  done
  return 1
}

apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  [[ -z ${RANKLENS_NO_INSTALL:-} ]] && have apt-get || return 1
  if ((EUID != 0)); then
    # On a cluster, a refused sudo is reported to the administrators.
    have sudo && { [[ ${CI:-} == true ]] || id -nG | grep -qwE 'sudo|admin|wheel'; } || return 1
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing $* with apt" >&2
  [[ -n ${apt_updated:-} ]] || "${apt[@]}" update </dev/null >&2
  apt_updated=yes
  "${apt[@]}" install --yes --no-install-recommends "$@" </dev/null >/dev/null
}

# Installs PyPI's packages into the folder $cache/NAME, unless they are there, and puts them on the paths.
# Usage: pip_install NAME PACKAGE...
pip_install() {
  local prefix wanted
  prefix=$cache/$1
  wanted="$(python3 --version) ${*:2}"
  if ! [[ -f $prefix/.installed && $(<"$prefix/.installed") == "$wanted" ]]; then
    [[ -z ${RANKLENS_NO_INSTALL:-} ]] || return 1
    echo "Installing ${*:2} with pip into $prefix" >&2
    rm -rf "$prefix"
    python3 -m pip install --quiet --target "$prefix" "${@:2}" >&2 </dev/null || return 1
    echo "$wanted" >"$prefix/.installed"
  fi
  export PATH=$prefix/bin:$PATH PYTHONPATH=$prefix${PYTHONPATH:+:$PYTHONPATH}
}

have_pip() { python3 -m pip --version >/dev/null 2>&1; }
have_venv() { have_pip && python3 -c 'import ensurepip' 2>/dev/null; }
have_node() { have node npm && node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; }
have_cross_rust() {
  local architecture
  for architecture in aarch64 powerpc64le; do
    [[ -d $(rustc --print target-libdir --target "$architecture-unknown-linux-gnu") ]] || return 1
  done
}
have_chromium() { have chromium || have google-chrome || have chromium-browser; }
have_open_mpi() { have mpicc.openmpi mpirun.openmpi || { have mpicc mpirun && mpirun --version 2>&1 | grep -q 'Open MPI'; }; }

passed=() failed=() left_out=() missing=

# Runs a command as a named step if its tools can be had, and notes the outcome.
# Usage: step NAME 'TOOL...' COMMAND...
step() {
  local name=$1 tools=$2 start=$SECONDS
  shift 2
  printf '\n== %s\n' "$name"
  available "$name" "$tools" || return 0
  if "$@"; then passed+=("$name ($((SECONDS - start)) s)"); else failed+=("$name"); fi
}

# Usage: available NAME 'TOOL...'
available() {
  # shellcheck disable=SC2086 # The list is words.
  need $2 && return
  left_out+=("$1, which needs $missing")
  return 1
}

# Lists the outcomes. Under CI=true, leaving a step out is a failure.
conclude() {
  echo
  ((${#passed[@]} == 0)) || printf 'Passed: %s\n' "${passed[@]}"
  ((${#left_out[@]} == 0)) || printf 'Left out: %s\n' "${left_out[@]}"
  ((${#failed[@]} == 0)) || printf 'FAILED: %s\n' "${failed[@]}"
  if ((${#left_out[@]} > 0)) && [[ ${CI:-} == true ]]; then
    echo 'FAILED: under CI=true nothing may be left out'
    return 1
  fi
  ((${#failed[@]} == 0))
}

#!/usr/bin/env bash
# Makes an installed tree's third-party libraries private. Each file and each symbol gets a name that no other library
# has, so a host's protobuf, HDF5 or TBB neither replaces ours nor is replaced by it, whichever is loaded first.
# Usage: isolate.sh PREFIX ENVIRONMENT ABSENT, where ABSENT matches the libraries that absent.c stands in for.
set -euo pipefail
shopt -s extglob
environment=$2 absent=$3
export LC_ALL=C PATH=$environment/bin:$PATH
command -v patchelf >/dev/null || { echo "Install patchelf, or configure with -DDL4CPP_BUNDLE=OFF." >&2 && exit 1; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$1/lib/dl4cpp"

defined() { nm --dynamic --defined-only --without-symbol-versions "$@" | awk 'NF == 3 && $2 != "A" { print $3 }' | sort -u; }
needed() { patchelf --print-needed "$1"; }
private_name() { echo "libdl4cpp-${1#lib}"; }

# Exceptions, streams and strings pass between a C++ host and dl4cpp, so the two must share one C++ runtime. Its symbols
# keep their names, and the system's copy comes first. Ours then supplies only what that one is too old to have.
runtime=libstdc++.so.6

find . -type l -delete
bundled=(!(libdl4cpp_*))
defined "${bundled[@]}" | comm -23 - <(defined "$runtime"*) | awk '{ print $1, "dl4cpp." $1 }' >"$work/private"
echo RAND_bytes dl4cppRandomBytes >>"$work/private"
for file in "${bundled[@]}"; do mv "$file" "$(private_name "$(patchelf --print-soname "$file")")"; done
# TBB looks for its allocator by name, and would find a host's. Under a name of the same length it finds none.
sed -i 's/libtbbmalloc\.so/libdl4cpp-no.so/g' libdl4cpp-tbb.so*

isolate() {
  local file=$1 search=$2 name edits=()
  : >"$work/absent"
  for name in $(needed "$file"); do
    if [[ $name =~ $absent ]]; then
      edits+=(--replace-needed "$name" libdl4cpp_absent.so --clear-symbol-version dl4cppAbsent)
      defined "$environment/lib/$name" >>"$work/absent"
    elif [[ -e $(private_name "$name") ]]; then
      edits+=(--replace-needed "$name" "$(private_name "$name")")
    fi
  done
  if [[ $file == libdl4cpp-* ]]; then edits+=(--set-soname "$file"); fi
  strip "$file"
  awk '!seen[$1]++ { print $1, NF == 2 ? $2 : "dl4cppAbsent" }' "$work/private" "$work/absent" >"$work/names"
  patchelf --rename-dynamic-symbols "$work/names" "$file"
  [[ ${#edits[@]} == 0 ]] || patchelf "${edits[@]}" "$file"
  if [[ $(needed "$file") == *$(private_name "$runtime")* ]]; then patchelf --add-needed "$runtime" "$file"; fi
  patchelf --force-rpath --set-rpath "$search" "$file"
}

# shellcheck disable=SC2016 # The loader expands $ORIGIN.
{
  mpi=$([[ ! -e libdl4cpp_mpi.so ]] || patchelf --print-rpath libdl4cpp_mpi.so)
  for file in *; do isolate "$file" '$ORIGIN'; done
  # MPI is not bundled. That on LD_LIBRARY_PATH comes first, and then the one that dl4cpp was built with.
  [[ -z $mpi ]] || patchelf --set-rpath '$ORIGIN':"$mpi" libdl4cpp_mpi.so
  isolate ../libdl4cpp.so '$ORIGIN/dl4cpp'
  isolate ../../bin/dl4cpp '$ORIGIN/../lib:$ORIGIN/../lib/dl4cpp'
}

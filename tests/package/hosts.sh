#!/usr/bin/env bash
# Checks that the library of an installed tree lives inside other programs. Usage: hosts.sh PREFIX
# A host whose system packages are missing is skipped; .ci/run lists them.
set -euo pipefail
shopt -s extglob
prefix=$1 library=$1/lib/libdl4cpp.so
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$root"
unset LD_LIBRARY_PATH PYTHONPATH
export PATH=/usr/bin:/bin PKG_CONFIG_PATH=$prefix/lib/pkgconfig
fail() { echo "$1" && exit 1; }

mapfile -t loaded < <(ldd "$library" | awk '/=>/ { print $3 }')
bytes=$(du --bytes --dereference --total "$library" "${loaded[@]}" | tail -1 | cut -f1)
echo "The library and all that it loads take $((bytes / 1000000)) MB."
((bytes < 60000000)) || fail "that is over 60 MB"
for file in "${loaded[@]}"; do
  [[ $file != *@(ssl|crypto|curl|aws|duckdb|dnnl)* ]] || fail "it loads $file"
  [[ $file == "$prefix"/* || $file == */lib@(c|m|dl|rt|pthread|gcc_s|stdc++).so* ]] || fail "it takes $file from the system"
done
if nm --dynamic --defined-only --without-symbol-versions --print-file-name "$library" "$prefix"/lib/dl4cpp/libdl4cpp_*.so |
  cut -d" " -f3 | grep -iv dl4cpp; then fail "it exports those"; fi
newest=$(objdump -T "$prefix"/bin/dl4cpp "$library" "$prefix"/lib/dl4cpp/* | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1)
[[ $(printf '%s\n' "$newest" GLIBC_2.34 | sort -V | tail -1) == GLIBC_2.34 ]] || fail "it needs $newest"

# The plug-ins have to find the private libraries too.
for plugin in "$prefix"/lib/dl4cpp/libdl4cpp_@(onednn|parquet).so; do
  if LD_PRELOAD=$library ldd -r "$plugin" 2>&1 | grep -e 'not found' -e undefined; then fail "$plugin cannot be loaded"; fi
done

if pkg-config --exists protobuf openssl libcurl hdf5 tbb; then
  read -ra ours < <(pkg-config --cflags --libs dl4cpp)
  read -ra theirs < <(pkg-config --cflags --libs protobuf openssl libcurl hdf5 tbb)
  g++ -std=c++20 -c tests/package/host/host.cpp -o "$work/host.o" "${ours[@]}" "${theirs[@]}"
  g++ "$work/host.o" -o "$work/ours_first" "${ours[@]}" "${theirs[@]}"
  g++ "$work/host.o" -o "$work/theirs_first" "${theirs[@]}" "${ours[@]}"
  for host in ours_first theirs_first; do "$work/$host" "$work" || fail "the host $host failed"; done
else
  echo "Skipped the C++ host."
fi

if python3 -c 'import h5py, ssl' 2>/dev/null; then
  python3 examples/from_python.py "$library" | grep setosa
  python3 -B tests/package/host/loaded_first.py "$library" "$work" | grep setosa
else
  echo "Skipped the Python host."
fi

if [[ -e /usr/share/java/jna.jar ]] && command -v javac >/dev/null; then
  java -cp /usr/share/java/jna.jar examples/FromJava.java "$library" | grep setosa
else
  echo "Skipped the Java host."
fi

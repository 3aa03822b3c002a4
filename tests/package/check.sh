#!/usr/bin/env bash
# Uses dl4cpp as other people would. Usage: check.sh installed|archive|fetched BUILD_FOLDER [CMAKE_OPTION...]
set -euo pipefail
way=$1 build=$2
shift 2
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

consume() {
  cmake -S "$root/tests/package/consumer" -B consumer -G Ninja "$@" >/dev/null
  cmake --build consumer --target digits from_c
  (cd "$root" && env -i "$work/consumer/digits" >/dev/null)
  (cd "$root" && env -i "$work/consumer/from_c" | grep -q setosa)
}

case $way in
  installed) cmake --install "$build" --prefix first >/dev/null; mv first moved ;;
  archive) cpack --config "$build/CPackConfig.cmake" -B packed; tar xf packed/*.tar.gz; mv dl4cpp-* moved ;;
  fetched) consume "$@" -DDL4CPP_REPOSITORY="file://$root" -DDL4CPP_COMMIT="$(git -C "$root" rev-parse HEAD)"; exit ;;
esac

if env -i ldd moved/bin/dl4cpp | grep '=>' | grep -v -e "=> $work/moved/" -e '=> /lib' -e '=> /usr/lib'; then
  echo "these libraries are neither in the package nor the system's" && exit 1
fi
env -i moved/bin/dl4cpp train moved/share/dl4cpp/configs/digits.yaml --out run >/dev/null
test -s run/report.html
consume "$@" -DCMAKE_PREFIX_PATH="$work/moved"
"$root/tests/package/hosts.sh" "$work/moved"

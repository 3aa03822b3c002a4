#!/usr/bin/env bash
# Tries ./dev's set-up against a stand-in for micromamba, so that nothing is downloaded or installed.
set -euo pipefail
dev=$(cd "$(dirname "$0")/../.." && pwd)/dev
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# A PATH without any conda program.
mkdir bin release
for tool in bash cat chmod cksum curl cut dirname flock head mkdir mv nproc readlink rm sed sha256sum touch uname; do
  ln -s "$(command -v $tool)" bin/ || { echo "skipped: needs $tool" && exit 77; }
done

asset=release/micromamba-linux-$(uname -m | sed s/x86_64/64/)
cat >"$asset" <<'SCRIPT'
#!/usr/bin/env bash
echo "${0##*/} $*"
while [[ $1 != --prefix ]]; do shift; done
mkdir "$2" && [[ -z ${INTERRUPT:-} ]]
SCRIPT

# expect STATUS PATTERN: what ./dev exits with and says before an empty command. It must keep stdout for the command.
expect() {
  local status=0
  PATH=$work/bin DL4CPP_CACHE=cache DL4CPP_MICROMAMBA_URL=file://$work/release "$dev" exec bash -c : >out 2>err || status=$?
  [[ $status == "$1" && $(<err) =~ $2 && ! -s out ]] && return
  echo "expected status $1 and /$2/, but got $status and:" && cat out err && exit 1
}

expect 1 'could not fetch micromamba'
echo other | sha256sum >"$asset.sha256"
expect 1 'does not match its checksum'
sha256sum <"$asset" >"$asset.sha256"
INTERRUPT=1 expect 1 'none of micromamba, mamba and conda is on PATH.*could not install'
expect 0 '^dev: an earlier install was interrupted.*micromamba create'
expect 0 '^$'

for program in conda mamba micromamba; do
  rm -r cache
  install "$asset" "bin/$program"
  expect 0 $'\n'"$program (env )?create"
done

#!/usr/bin/env bash
# A module includes only itself and those below it, and its public headers include no third-party library.
set -euo pipefail
cd "$(dirname "$0")/../.."
allowed='' status=0
for module in core nd data eval nn interop cli; do
  allowed+=${allowed:+|}$module
  if grep -rnE '#include ["<]dl4cpp/' "$module" | grep -vE "[\"<]dl4cpp/($allowed)/"; then
    echo "$module may use only $allowed" && status=1
  fi
  # The standard library's headers have no dot. Eigen's is for those who ask for it by name.
  if grep -rnE '#include ("|<.*[./])' "$module/include" | grep -v -e '"dl4cpp/' -e '/nd/eigen.h:'; then
    echo "a public header of $module includes something private or foreign" && status=1
  fi
done
# Headers in internal/ serve other modules and are not installed.
if grep -rn --exclude-dir=internal '#include.*/internal/' ./*/include examples; then
  echo "a public header or an example includes an internal header" && status=1
fi
exit $status

#!/usr/bin/env bash
here() { echo "@ ${BASH_SOURCE[0]} ${BASH_LINENO[0]}"; }
die() { echo "FATAL: $*"; }

nodes=4
# echo "Starting the coupled run on $nodes nodes"
here; echo "Starting the coupled run on $nodes nodes"
here; echo staging input files to "${TMPDIR:-/tmp}" took $((nodes * 2)) seconds
here; printf 'restart file %s is %d days old\n' "run.rst" 3
here; [[ -e missing ]] || die "the namelist of member $(echo "7") is missing"
here; cat <<END
Don't submit this script with fewer than $nodes nodes.
END

list-snapshots

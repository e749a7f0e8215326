list-probes

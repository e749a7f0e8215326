# Each key is a file of /etc/tracerd/probes.d on every node. A change is loaded without a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tracerd
  namespace: tracerd
data:
  access.toml: |
    # The container that serves /metrics may read, and nothing else.
    [[access.grant]]
    role = "viewer"
    users = ["65534"]
    metrics = ["*"]
  probes.toml: |
    [[metric]]
    name = "program_starts"
    events = ["sched:sched_process_exec"]
    by = ["pod"]

    # A function of your own program, under its path in the container:
    #
    # [[metric]]
    # name = "checkout"
    # file = "/app/server"
    # events = ["handle_checkout%return $duration"]
    # pods = ["shop/web-*"]
    # histogram = ["$duration"]

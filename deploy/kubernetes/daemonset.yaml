apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: tracerd
  namespace: tracerd
  labels:
    app.kubernetes.io/name: tracerd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tracerd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tracerd
      annotations:
        kubectl.kubernetes.io/default-container: tracerd
        prometheus.io/scrape: "true"
        prometheus.io/port: "7480"
    spec:
      # The daemon finds each container's files through /proc/PID/root.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
      containers:
        - name: tracerd
          image: tracerd
          command: [tracerd]
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 2Gi}
          # Reading the debug data of a very large program can take minutes.
          startupProbe:
            exec: {command: [tracectl, status]}
            periodSeconds: 5
            timeoutSeconds: 15
            failureThreshold: 120
          livenessProbe:
            exec: {command: [tracectl, status]}
            periodSeconds: 30
            timeoutSeconds: 15
          volumeMounts:
            - {name: config, mountPath: /etc/tracerd/probes.d, readOnly: true}
            - {name: socket, mountPath: /run/tracerd}
            - {name: state, mountPath: /var/lib/tracerd}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            # Pods and containers are named from the entries of /var/log/pods and /var/log/containers.
            - {name: logs, mountPath: /var/log, readOnly: true}

        # The kubelet swaps the link ..data when the ConfigMap has changed.
        - name: reload
          image: tracerd
          command:
            - sh
            - -c
            - |
              trap exit TERM
              loaded=
              while sleep 2; do
                current=$(readlink /etc/tracerd/probes.d/..data)
                [ "$current" != "$loaded" ] && tracectl status >/dev/null || continue
                loaded=$current
                tracectl reload
              done
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 64Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/tracerd/probes.d, readOnly: true}
            - {name: socket, mountPath: /run/tracerd}

        - name: metrics
          image: tracerd
          command: [tracectl, serve, --metrics-only, --public-metrics, --listen, "0.0.0.0:7480"]
          ports:
            - {name: metrics, containerPort: 7480}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          readinessProbe:
            tcpSocket: {port: metrics}
          volumeMounts:
            - {name: socket, mountPath: /run/tracerd}
      volumes:
        - {name: config, configMap: {name: tracerd}}
        - {name: socket, emptyDir: {}}
        - {name: state, hostPath: {path: /var/lib/tracerd, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: logs, hostPath: {path: /var/log, type: Directory}}

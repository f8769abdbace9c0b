apiVersion: apps/v1
kind: Deployment
metadata:
  name: shamal-supervisor
  labels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: supervisor}
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: supervisor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: supervisor}
    spec:
      # Covers compiling on other machines, and then a drain of message_timeout + 2s.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      # A Service's variables would start with SHAMAL_, as settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: supervisor}
      containers:
        - name: supervisor
          image: shamal:local
          args:
            - supervisor
            - --data-dir=/var/lib/shamal
            - --secret-key-file=/etc/shamal/keys/secret.key
            - --etcd-ca-file=/etc/shamal/etcd/ca.crt
            - --etcd-cert-file=/etc/shamal/etcd/tls.crt
            - --etcd-key-file=/etc/shamal/etcd/tls.key
            # The brackets suit both IPv4 and IPv6.
            - --listen=[$(POD_IP)]:7628
            - --health-listen=:7629
            - --memory=$(MEMORY_LIMIT)
            - --cpus=$(CPU_REQUEST)
          envFrom:
            - configMapRef: {name: shamal}
            - secretRef: {name: shamal-bucket}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: MEMORY_LIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
            - name: CPU_REQUEST
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          # Workers also listen, on ephemeral ports of the pod's address.
          ports:
            - {name: supervisor, containerPort: 7628}
            - {name: health, containerPort: 7629}
          readinessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 5
            timeoutSeconds: 4
          # /healthz fails until etcd has answered, which no restart would hasten.
          livenessProbe:
            tcpSocket: {port: health}
            periodSeconds: 20
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/shamal}
            - {name: keys, mountPath: /etc/shamal/keys, readOnly: true}
            - {name: etcd, mountPath: /etc/shamal/etcd, readOnly: true}
      volumes:
        - name: data
          emptyDir: {}
        - name: keys
          secret: {secretName: shamal-keys, defaultMode: 0440}
        - name: etcd
          secret: {secretName: shamal-etcd, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shamal-supervisor
  labels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: supervisor}
spec:
  maxUnavailable: 1
  # Pods that are not ready, as while etcd is down, must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: supervisor}

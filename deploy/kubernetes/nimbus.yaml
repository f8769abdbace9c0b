apiVersion: apps/v1
kind: Deployment
metadata:
  name: shamal-nimbus
  labels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: nimbus}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: nimbus}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: nimbus}
    spec:
      terminationGracePeriodSeconds: 30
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
            matchLabels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: nimbus}
      containers:
        - name: nimbus
          image: shamal:local
          args:
            - nimbus
            - --data-dir=/var/lib/shamal
            - --secret-key-file=/etc/shamal/keys/secret.key
            - --etcd-ca-file=/etc/shamal/etcd/ca.crt
            - --etcd-cert-file=/etc/shamal/etcd/tls.crt
            - --etcd-key-file=/etc/shamal/etcd/tls.key
            - --listen=:7627
            - --tls-cert-file=/etc/shamal/api/tls.crt
            - --tls-key-file=/etc/shamal/api/tls.key
            - --admin-token-file=/etc/shamal/admin/token
          envFrom:
            - configMapRef: {name: shamal}
            - secretRef: {name: shamal-bucket}
          ports:
            - {name: api, containerPort: 7627}
          readinessProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 4
          # /healthz fails while etcd is down, which no restart would cure.
          livenessProbe:
            tcpSocket: {port: api}
            periodSeconds: 20
          lifecycle:
            # The Service stops sending requests before nimbus stops taking them.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            # With two CPUs, two uploads are checked at once, each in up to 2 GiB (--check-memory).
            limits: {cpu: "2", memory: 5Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/shamal}
            - {name: keys, mountPath: /etc/shamal/keys, readOnly: true}
            - {name: etcd, mountPath: /etc/shamal/etcd, readOnly: true}
            - {name: api, mountPath: /etc/shamal/api, readOnly: true}
            - {name: admin, mountPath: /etc/shamal/admin, readOnly: true}
      volumes:
        - name: data
          emptyDir: {}
        - name: keys
          secret: {secretName: shamal-keys, defaultMode: 0440}
        - name: etcd
          secret: {secretName: shamal-etcd, defaultMode: 0440}
        - name: api
          secret: {secretName: shamal-api, defaultMode: 0440}
        - name: admin
          secret:
            secretName: shamal-admin
            defaultMode: 0440
            # Without this key the pod waits, and nimbus does not make up a token.
            items: [{key: token, path: token}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shamal-nimbus
  labels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: nimbus}
spec:
  maxUnavailable: 1
  # Pods that are not ready, as while etcd is down, must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: nimbus}
---
apiVersion: v1
kind: Service
metadata:
  name: shamal-nimbus
  labels: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: nimbus}
spec:
  selector: {app.kubernetes.io/name: shamal, app.kubernetes.io/component: nimbus}
  ports:
    - {name: api, port: 7627, targetPort: api, appProtocol: https}

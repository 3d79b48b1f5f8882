# One storm of 100,000 boxes from four pods. docs/storms.md says how to run it and merge the results.
# envsubst fills in IMAGE, ACS_URL and START_AT. For more shards, change completions,
# parallelism and --shards together.
apiVersion: batch/v1
kind: Job
metadata:
  name: stblab-fleet
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A shard that began again would miss the start.
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {batch.kubernetes.io/job-name: stblab-fleet}
      containers:
        - name: fleet
          image: "${IMAGE}"
          command: [/stblab]
          args:
            - fleet
            - --acs=${ACS_URL}
            - --devices=100000
            - --boot-max=8m
            - --shards=4
            - --shard=$(SHARD)
            - --start-at=${START_AT}
            # The pod's log is then the result and nothing else.
            - --json
            - --quiet
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            # This is the password for --username, if the ACS wants one.
            - name: STBLAB_PASSWORD
              valueFrom:
                secretKeyRef: {name: stblab, key: password, optional: true}
          # A CPU limit would throttle the agents, and show as a slow ACS.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

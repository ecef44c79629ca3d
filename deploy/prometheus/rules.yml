# docs/monitoring.md says what to do about each alert, under its name.
# Figures are summed over replicas before they are divided, and most need several samples to fire.
groups:
  - name: deskside
    rules:
      - alert: DesksideGone
        expr: absent(up{job="deskside"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No Deskside server answers
          runbook: docs/monitoring.md#desksidegone

      - alert: DesksideReplicaDown
        expr: up{job="deskside"} == 0 and on () count(up{job="deskside"} == 1)
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          runbook: docs/monitoring.md#desksidereplicadown

      - alert: DesksideReplicasApart
        expr: increase(deskside_replica_forwards_total{outcome="unreachable"}[2m]) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach another replica"
          runbook: docs/monitoring.md#desksidereplicasapart

      - alert: DesksideCertificate
        expr: deskside_tls_expiry_timestamp_seconds - time() < 7 * 86400
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has no certificate that lasts another week"
          runbook: docs/monitoring.md#desksidecertificate

      - alert: DesksideDatabaseAway
        expr: deskside_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach the database"
          runbook: docs/monitoring.md#desksidedatabaseaway

      - alert: DesksideSlowFirstFrame
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(deskside_viewer_first_frame_seconds_bucket[10m]))) > 4
          and sum(increase(deskside_viewer_first_frame_seconds_count[10m])) >= 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One live view in twenty takes over 4 s to show a picture
          runbook: docs/monitoring.md#desksideslowfirstframe

      - alert: DesksideNoPicture
        expr: sum(increase(deskside_sessions_closed_total{reason=~"abandoned|stalled"}[15m])) >= 3
        labels: { severity: warning }
        annotations:
          summary: Sessions are ending for lack of a picture
          runbook: docs/monitoring.md#desksidenopicture

      - alert: DesksideSlowPicture
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(deskside_viewer_glass_to_glass_seconds_bucket[10m]))) > 1
          and sum(increase(deskside_viewer_glass_to_glass_seconds_count[10m])) >= 20
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One picture in twenty is over 1 s old when it is shown
          runbook: docs/monitoring.md#desksideslowpicture

      - alert: DesksideSlowInput
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(deskside_viewer_input_round_trip_seconds_bucket[10m]))) > 0.6
          and sum(increase(deskside_viewer_input_round_trip_seconds_count[10m])) >= 20
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: One click or key in twenty takes over 600 ms
          runbook: docs/monitoring.md#desksideslowinput

      - alert: DesksideStalls
        expr: |
          sum(rate(deskside_viewer_stalled_seconds_total[10m]))
            / sum(rate(deskside_viewer_watched_seconds_total[10m])) > 0.02
          and sum(increase(deskside_viewer_stalls_total[10m])) >= 3
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Pictures are stalled for over 2% of the time
          runbook: docs/monitoring.md#desksidestalls

      - alert: DesksideViewersLowered
        expr: |
          sum(deskside_sfu_viewers{layer="steady"}) / sum(deskside_sfu_viewers) > 0.5
          and sum(increase(deskside_automatic_quality_changes_total{change="lowered"}[1h])) >= 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Most viewers are on Steady, and not by choice
          runbook: docs/monitoring.md#desksideviewerslowered

      - alert: DesksidePacketLoss
        expr: |
          sum(rate(deskside_sfu_lost_packets_total{leg="viewer"}[10m]))
            / sum(rate(deskside_sfu_forwarded_packets_total[10m])) > 0.05
          and sum(increase(deskside_sfu_forwarded_packets_total[10m])) >= 1000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of video packets are lost on the way to viewers
          runbook: docs/monitoring.md#desksidepacketloss

      - alert: DesksideEncoderBacklog
        expr: sum(avg_over_time(deskside_fleet_nodes_behind[5m])) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A node's pictures are falling behind
          runbook: docs/monitoring.md#desksideencoderbacklog

      - alert: DesksideNodeCpuFull
        expr: sum(avg_over_time(deskside_fleet_nodes_slowed[5m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A node's full CPU is lowering its frame rates
          runbook: docs/monitoring.md#desksidenodecpufull

      - alert: DesksideAgentLimits
        expr: sum by (limit) (increase(deskside_fleet_limit_hits_total{limit!="tabs"}[15m])) >= 5
        labels: { severity: warning }
        annotations:
          summary: Agents keep meeting the limit on {{ $labels.limit }}
          runbook: docs/monitoring.md#desksideagentlimits

      - alert: DesksideControlFailing
        expr: |
          sum(increase(deskside_control_refusals_total{reason=~"unavailable|node-offline"}[10m])) >= 2
        labels: { severity: critical }
        annotations:
          summary: People cannot take over, because of a fault
          runbook: docs/monitoring.md#desksidecontrolfailing

      - alert: DesksideControlLost
        expr: |
          sum(increase(deskside_control_releases_total{reason="disconnected"}[30m])) >= 3
          and sum(increase(deskside_control_releases_total{reason="disconnected"}[30m]))
            / sum(increase(deskside_control_releases_total[30m])) > 0.25
        labels: { severity: warning }
        annotations:
          summary: Over a quarter of take-overs end in a lost connection
          runbook: docs/monitoring.md#desksidecontrollost

      - alert: DesksideAuditLag
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(deskside_audit_lag_seconds_bucket[10m]))) > 2
          and sum(increase(deskside_audit_lag_seconds_count[10m])) >= 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: One audit row in twenty takes over 2 s to be written
          runbook: docs/monitoring.md#desksideauditlag

      - alert: DesksideAuditUnwritten
        expr: deskside_audit_unwritten_rows > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} holds audit rows that it cannot write"
          runbook: docs/monitoring.md#desksideauditunwritten

      - alert: DesksideRecordingFailures
        expr: sum by (reason) (increase(deskside_recording_failures_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Recordings are failing as {{ $labels.reason }}
          runbook: docs/monitoring.md#desksiderecordingfailures

      - alert: DesksideStoreFailing
        expr: sum(increase(deskside_object_store_failures_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The store for recordings and frames keeps failing
          runbook: docs/monitoring.md#desksidestorefailing

      - alert: DesksideDiskLow
        expr: deskside_data_free_bytes < 1e9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has under 1 GB free in its data folder"
          runbook: docs/monitoring.md#desksidedisklow

      - alert: DesksideOpenFiles
        expr: deskside_process_open_files / deskside_process_max_files > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is running out of file descriptors"
          runbook: docs/monitoring.md#desksideopenfiles

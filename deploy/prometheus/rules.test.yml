# promtool test rules deploy/prometheus/rules.test.yml
# Each case is half an hour, a value a minute, and lists every alert that fires at its end.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: One of two replicas is down
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'up{instance="b",job="deskside"}', values: 0+0x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideReplicaDown",severity="warning",instance="b",job="deskside"}', value: 1 }

  - name: Both replicas are down
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 0+0x30 }
      - { series: 'up{instance="b",job="deskside"}', values: 0+0x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideGone",severity="critical"}', value: 1 }

  - name: No replica is found
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideGone",severity="critical"}', value: 1 }

  - name: A restart of one minute
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x28 0 0 }
      - { series: 'deskside_database_up{instance="a"}', values: 1+0x29 0 }
      - { series: 'deskside_audit_unwritten_rows{instance="a"}', values: 0+0x29 2 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: One replica's times are slow, for a tenth of all
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="a",le="4"}', values: 0+90x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="a",le="8"}', values: 0+90x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="a",le="+Inf"}', values: 0+90x30 }
      - { series: 'deskside_viewer_first_frame_seconds_count{instance="a"}', values: 0+90x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="b",le="4"}', values: 0+0x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="b",le="8"}', values: 0+10x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="b",le="+Inf"}', values: 0+10x30 }
      - { series: 'deskside_viewer_first_frame_seconds_count{instance="b"}', values: 0+10x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="a",le="1"}', values: 0+90x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="a",le="2"}', values: 0+90x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="a",le="+Inf"}', values: 0+90x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_count{instance="a"}', values: 0+90x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="b",le="1"}', values: 0+0x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="b",le="2"}', values: 0+10x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="b",le="+Inf"}', values: 0+10x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_count{instance="b"}', values: 0+10x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="a",le="0.6"}', values: 0+90x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="a",le="1"}', values: 0+90x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="a",le="+Inf"}', values: 0+90x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_count{instance="a"}', values: 0+90x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="b",le="0.6"}', values: 0+0x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="b",le="1"}', values: 0+10x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="b",le="+Inf"}', values: 0+10x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_count{instance="b"}', values: 0+10x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="a",le="2"}', values: 0+90x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="a",le="4"}', values: 0+90x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="a",le="+Inf"}', values: 0+90x30 }
      - { series: 'deskside_audit_lag_seconds_count{instance="a"}', values: 0+90x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="b",le="2"}', values: 0+0x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="b",le="4"}', values: 0+10x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="b",le="+Inf"}', values: 0+10x30 }
      - { series: 'deskside_audit_lag_seconds_count{instance="b"}', values: 0+10x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideSlowFirstFrame",severity="warning"}', value: 1 }
          - { labels: '{alertname="DesksideSlowPicture",severity="warning"}', value: 1 }
          - { labels: '{alertname="DesksideSlowInput",severity="warning"}', value: 1 }
          - { labels: '{alertname="DesksideAuditLag",severity="warning"}', value: 1 }

  - name: One replica's times are slow, for a hundredth of all
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="a",le="4"}', values: 0+990x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="a",le="8"}', values: 0+990x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="a",le="+Inf"}', values: 0+990x30 }
      - { series: 'deskside_viewer_first_frame_seconds_count{instance="a"}', values: 0+990x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="b",le="4"}', values: 0+0x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="b",le="8"}', values: 0+10x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="b",le="+Inf"}', values: 0+10x30 }
      - { series: 'deskside_viewer_first_frame_seconds_count{instance="b"}', values: 0+10x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="a",le="1"}', values: 0+990x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="a",le="2"}', values: 0+990x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="a",le="+Inf"}', values: 0+990x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_count{instance="a"}', values: 0+990x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="b",le="1"}', values: 0+0x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="b",le="2"}', values: 0+10x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="b",le="+Inf"}', values: 0+10x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_count{instance="b"}', values: 0+10x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="a",le="0.6"}', values: 0+990x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="a",le="1"}', values: 0+990x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="a",le="+Inf"}', values: 0+990x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_count{instance="a"}', values: 0+990x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="b",le="0.6"}', values: 0+0x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="b",le="1"}', values: 0+10x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="b",le="+Inf"}', values: 0+10x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_count{instance="b"}', values: 0+10x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="a",le="2"}', values: 0+990x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="a",le="4"}', values: 0+990x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="a",le="+Inf"}', values: 0+990x30 }
      - { series: 'deskside_audit_lag_seconds_count{instance="a"}', values: 0+990x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="b",le="2"}', values: 0+0x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="b",le="4"}', values: 0+10x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="b",le="+Inf"}', values: 0+10x30 }
      - { series: 'deskside_audit_lag_seconds_count{instance="b"}', values: 0+10x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: Every time is slow, but there are too few to judge
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="a",le="4"}', values: 0+0x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="a",le="8"}', values: 0+0.25x30 }
      - { series: 'deskside_viewer_first_frame_seconds_bucket{instance="a",le="+Inf"}', values: 0+0.25x30 }
      - { series: 'deskside_viewer_first_frame_seconds_count{instance="a"}', values: 0+0.25x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="a",le="1"}', values: 0+0x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="a",le="2"}', values: 0+0.25x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_bucket{instance="a",le="+Inf"}', values: 0+0.25x30 }
      - { series: 'deskside_viewer_glass_to_glass_seconds_count{instance="a"}', values: 0+0.25x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="a",le="0.6"}', values: 0+0x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="a",le="1"}', values: 0+0.25x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_bucket{instance="a",le="+Inf"}', values: 0+0.25x30 }
      - { series: 'deskside_viewer_input_round_trip_seconds_count{instance="a"}', values: 0+0.25x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="a",le="2"}', values: 0+0x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="a",le="4"}', values: 0+0.25x30 }
      - { series: 'deskside_audit_lag_seconds_bucket{instance="a",le="+Inf"}', values: 0+0.25x30 }
      - { series: 'deskside_audit_lag_seconds_count{instance="a"}', values: 0+0.25x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: A poor network, for much of the traffic
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_viewer_watched_seconds_total{instance="a"}', values: 0+600x30 }
      - { series: 'deskside_viewer_watched_seconds_total{instance="b"}', values: 0+60x30 }
      - { series: 'deskside_viewer_stalled_seconds_total{instance="b"}', values: 0+30x30 }
      - { series: 'deskside_viewer_stalls_total{instance="b"}', values: 0+1x30 }
      - { series: 'deskside_sfu_forwarded_packets_total{instance="a"}', values: 0+1000x30 }
      - { series: 'deskside_sfu_forwarded_packets_total{instance="b"}', values: 0+1000x30 }
      - { series: 'deskside_sfu_lost_packets_total{instance="b",leg="viewer"}', values: 0+200x30 }
      - { series: 'deskside_sfu_lost_packets_total{instance="a",leg="publisher"}', values: 0+5000x30 }
      - { series: 'deskside_sfu_viewers{instance="a",layer="sharp"}', values: 2+0x30 }
      - { series: 'deskside_sfu_viewers{instance="b",layer="steady"}', values: 6+0x30 }
      - { series: 'deskside_automatic_quality_changes_total{instance="b",change="lowered"}', values: 0+1x30 }
      - { series: 'deskside_control_releases_total{instance="a",reason="given-back"}', values: 0+1x30 }
      - { series: 'deskside_control_releases_total{instance="b",reason="disconnected"}', values: 0+1x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideStalls",severity="warning"}', value: 1 }
          - { labels: '{alertname="DesksidePacketLoss",severity="warning"}', value: 1 }
          - { labels: '{alertname="DesksideViewersLowered",severity="warning"}', value: 1 }
          - { labels: '{alertname="DesksideControlLost",severity="warning"}', value: 1 }

  - name: A poor network, for little of the traffic
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_viewer_watched_seconds_total{instance="a"}', values: 0+6000x30 }
      - { series: 'deskside_viewer_watched_seconds_total{instance="b"}', values: 0+60x30 }
      - { series: 'deskside_viewer_stalled_seconds_total{instance="b"}', values: 0+30x30 }
      - { series: 'deskside_viewer_stalls_total{instance="b"}', values: 0+1x30 }
      - { series: 'deskside_sfu_forwarded_packets_total{instance="a"}', values: 0+10000x30 }
      - { series: 'deskside_sfu_forwarded_packets_total{instance="b"}', values: 0+1000x30 }
      - { series: 'deskside_sfu_lost_packets_total{instance="b",leg="viewer"}', values: 0+200x30 }
      - { series: 'deskside_sfu_lost_packets_total{instance="a",leg="publisher"}', values: 0+5000x30 }
      - { series: 'deskside_sfu_viewers{instance="a",layer="sharp"}', values: 20+0x30 }
      - { series: 'deskside_sfu_viewers{instance="b",layer="steady"}', values: 6+0x30 }
      - { series: 'deskside_automatic_quality_changes_total{instance="b",change="lowered"}', values: 0+1x30 }
      - { series: 'deskside_control_releases_total{instance="a",reason="given-back"}', values: 0+10x30 }
      - { series: 'deskside_control_releases_total{instance="b",reason="disconnected"}', values: 0+1x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: Viewers choose Steady, and people are refused by policy or leave
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_sfu_viewers{instance="a",layer="steady"}', values: 9+0x30 }
      - { series: 'deskside_automatic_quality_changes_total{instance="a",change="lowered"}', values: 40+0x30 }
      - { series: 'deskside_control_refusals_total{instance="a",reason="control-policy"}', values: 0+5x30 }
      - { series: 'deskside_sessions_closed_total{instance="a",reason="closed-by-user"}', values: 0+5x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: Faults that reach the threshold only over both replicas
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_sessions_closed_total{instance="a",reason="abandoned"}', values: 0+0x25 2+0x4 }
      - { series: 'deskside_control_refusals_total{instance="a",reason="unavailable"}', values: 0+0x25 1+0x4 }
      - { series: 'deskside_sessions_closed_total{instance="b",reason="abandoned"}', values: 0+0x25 2+0x4 }
      - { series: 'deskside_control_refusals_total{instance="b",reason="unavailable"}', values: 0+0x25 1+0x4 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideNoPicture",severity="warning"}', value: 1 }
          - { labels: '{alertname="DesksideControlFailing",severity="critical"}', value: 1 }

  - name: A node is behind most of the time
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_fleet_nodes_behind{instance="a"}', values: 0+0x30 }
      - { series: 'deskside_fleet_nodes_behind{instance="b"}', values: 0+0x14 1 1 1 0 1 1 1 0 1 1 1 0 1 1 1 0 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideEncoderBacklog",severity="warning"}', value: 1 }

  - name: A node is behind for two minutes, and short of CPU for ten
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_fleet_nodes_behind{instance="a"}', values: 0+0x28 1 1 }
      - { series: 'deskside_fleet_nodes_slowed{instance="a"}', values: 0+0x20 1+0x9 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: The database is away
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_database_up{instance="a"}', values: 0+0x30 }
      - { series: 'deskside_database_up{instance="b"}', values: 1+0x30 }
      - { series: 'deskside_audit_unwritten_rows{instance="a"}', values: 3+0x30 }
      - { series: 'deskside_audit_unwritten_rows{instance="b"}', values: 0+0x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideDatabaseAway",severity="critical",instance="a"}', value: 1 }
          - { labels: '{alertname="DesksideAuditUnwritten",severity="critical",instance="a"}', value: 1 }

  - name: The store fails, and a recording with it
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_object_store_failures_total{instance="a",operation="write"}', values: 0+1x30 }
      - { series: 'deskside_recording_failures_total{instance="a",reason="storage-unavailable"}', values: 0+0x25 1+0x4 }
      - { series: 'deskside_recording_failures_total{instance="a",reason="interrupted"}', values: 0+0x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideStoreFailing",severity="warning"}', value: 1 }
          - { labels: '{alertname="DesksideRecordingFailures",severity="warning",reason="storage-unavailable"}', value: 1 }

  - name: Old failures, a restart that resets their count, and one slip of the store
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_recording_failures_total{instance="a",reason="interrupted"}', values: 4+0x25 0+0x4 }
      - { series: 'deskside_object_store_failures_total{instance="a",operation="write"}', values: 0+0x27 1+0x2 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: One replica runs out of disk and descriptors
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_data_free_bytes{instance="a"}', values: 900000000+0x30 }
      - { series: 'deskside_process_open_files{instance="a"}', values: 900+0x30 }
      - { series: 'deskside_process_max_files{instance="a"}', values: 1000+0x30 }
      - { series: 'deskside_data_free_bytes{instance="b"}', values: 2000000000+0x30 }
      - { series: 'deskside_process_open_files{instance="b"}', values: 700+0x30 }
      - { series: 'deskside_process_max_files{instance="b"}', values: 1000+0x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideDiskLow",severity="warning",instance="a"}', value: 1 }
          - { labels: '{alertname="DesksideOpenFiles",severity="warning",instance="a"}', value: 1 }

  - name: One replica cannot reach the others, and another saw one die
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_replica_forwards_total{instance="a",outcome="unreachable"}', values: 0+3x30 }
      - { series: 'deskside_replica_forwards_total{instance="b",outcome="unreachable"}', values: 0+0x26 40 50+0x2 }
      - { series: 'deskside_replica_forwards_total{instance="b",outcome="ok"}', values: 0+90x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideReplicasApart",severity="critical",instance="a",outcome="unreachable"}', value: 1 }

  - name: Certificates end in six days and in eight, never came, and are still being fetched
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_tls_expiry_timestamp_seconds{instance="a"}', values: 518400+0x30 }
      - { series: 'deskside_tls_expiry_timestamp_seconds{instance="b"}', values: 691200+0x30 }
      - { series: 'deskside_tls_expiry_timestamp_seconds{instance="c"}', values: 0+0x30 }
      - { series: 'deskside_tls_expiry_timestamp_seconds{instance="d"}', values: _x27 0+0x3 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideCertificate",severity="warning",instance="a"}', value: 1 }
          - { labels: '{alertname="DesksideCertificate",severity="warning",instance="c"}', value: 1 }

  - name: A node has no CPU or browser to spare, one tab is killed, and popups are closed
    interval: 1m
    input_series:
      - { series: 'up{instance="a",job="deskside"}', values: 1+0x30 }
      - { series: 'deskside_fleet_nodes_slowed{instance="a"}', values: 1+0x30 }
      - { series: 'deskside_fleet_limit_hits_total{instance="a",limit="browsers"}', values: 0+1x30 }
      - { series: 'deskside_fleet_limit_hits_total{instance="a",limit="memory"}', values: 0+0x25 1+0x4 }
      - { series: 'deskside_fleet_limit_hits_total{instance="a",limit="tabs"}', values: 0+9x30 }
    promql_expr_test:
      - expr: sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="DesksideNodeCpuFull",severity="warning"}', value: 1 }
          - { labels: '{alertname="DesksideAgentLimits",severity="warning",limit="browsers"}', value: 1 }

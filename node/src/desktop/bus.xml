<!-- It names no services, so nothing can be started through it. -->
<busconfig>
  <type>accessibility</type>
  <listen>unix:tmpdir=/tmp</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow own="*"/>
    <allow send_destination="*"/>
    <allow receive_sender="*"/>
  </policy>
  <limit name="max_connections_per_user">256</limit>
  <limit name="max_replies_per_connection">4096</limit>
  <limit name="max_match_rules_per_connection">4096</limit>
  <limit name="max_message_size">4194304</limit>
</busconfig>

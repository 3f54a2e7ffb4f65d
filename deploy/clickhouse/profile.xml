<!-- For users.d. Merges and backfills belong to no connection, so they read JSON by the default profile. -->
<clickhouse>
  <profiles>
    <default>
      <input_format_try_infer_dates>0</input_format_try_infer_dates>
      <input_format_try_infer_datetimes>0</input_format_try_infer_datetimes>
      <input_format_json_read_bools_as_numbers>0</input_format_json_read_bools_as_numbers>
      <input_format_json_read_bools_as_strings>0</input_format_json_read_bools_as_strings>
      <input_format_json_read_numbers_as_strings>0</input_format_json_read_numbers_as_strings>
      <date_time_output_format>iso</date_time_output_format>
      <output_format_json_quote_64bit_integers>0</output_format_json_quote_64bit_integers>
      <output_format_json_escape_forward_slashes>0</output_format_json_escape_forward_slashes>
    </default>
  </profiles>
</clickhouse>

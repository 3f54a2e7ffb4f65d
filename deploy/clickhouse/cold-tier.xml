<!-- For config.d, with `store.storage_policy: tiered`. The first volume keeps the name that tables already have. -->
<clickhouse>
  <storage_configuration>
    <disks>
      <s3>
        <type>s3</type>
        <endpoint from_env="COLD_ENDPOINT"/>
        <region from_env="COLD_REGION"/>
        <access_key_id from_env="COLD_ACCESS_KEY_ID"/>
        <secret_access_key from_env="COLD_SECRET_ACCESS_KEY"/>
        <use_environment_credentials>0</use_environment_credentials>
      </s3>
    </disks>
    <policies>
      <tiered>
        <volumes>
          <default><disk>default</disk></default>
          <cold><disk>s3</disk></cold>
        </volumes>
      </tiered>
    </policies>
  </storage_configuration>
</clickhouse>

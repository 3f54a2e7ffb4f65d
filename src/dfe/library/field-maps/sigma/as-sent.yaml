standard: sigma
source: as-sent
description: Events whose fields have Sigma's own names, such as CloudTrail's, Okta's or Zeek's, untransformed.
mappings:
  "*": "*"

- group: "%GROUP%"
  version: "%VERSION%"
  kind: "%KIND%"
  role: "%ROLE%"

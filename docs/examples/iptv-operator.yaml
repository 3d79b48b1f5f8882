# The tree of a Chinese IPTV operator, to add to agent.yaml; see docs/box-software.md.
# The objects and events are those of IPTV clients in the field. The parameters are a
# sample: take the full list, with its types, from your operator's specification.
data_model:
  root: "Device:1"

control:
  wait_for_ready: 60s    # The BOOTSTRAP preset needs what the middleware publishes.

vendor:
  parameters:
    # One file, written at the factory, under each operator's name for it.
    - {name: Device.X_CTC_IPTV.STBID, file: /var/lib/iptv/stbid, max_length: 32}
    - {name: Device.X_CMCC_OTV.STBInfo.STBID, file: /var/lib/iptv/stbid, max_length: 32}
    - {name: Device.X_00E0FC.STBID, file: /var/lib/iptv/stbid, max_length: 32}

    # The subscriber's account. The agent stores it, and hands each write to a script.
    - {name: Device.X_CTC_IPTV.ServiceInfo.UserID, writable: true}
    - {name: Device.X_CTC_IPTV.ServiceInfo.Password, writable: true, secret: true}
    - {name: Device.X_CTC_IPTV.ServiceInfo.AuthURL, writable: true}

    # Settings that the middleware reads with `stbagent get`, and follows with `watch`.
    - {name: Device.X_00E0FC.ServiceInfo.UserID, writable: true}
    - {name: Device.X_CMCC_OTV.ServiceInfo.PPPoEID, writable: true}
    - {name: Device.X_CTC_IPTV.LogMsg.Enable, type: boolean, writable: true}

    # A setting that the middleware publishes and claims.
    - name: Device.X_CTC_IPTV.StatisticConfiguration.LogUploadInterval
      type: unsignedInt
      published: true
      writable: true

    # Counters that a script prints as NAME=VALUE lines.
    - {name: Device.X_CTC_IPTV.ServiceStatistics.AuthFailNumbers, type: unsignedInt}
    - {name: Device.X_CTC_IPTV.ServiceStatistics.MultiFailNumbers, type: unsignedInt}
    - {name: Device.X_CTC_IPTV.ServiceStatistics.VodFailNumbers, type: unsignedInt}

    # A table that gets a row for each error that the middleware publishes.
    - {name: "Device.X_00E0FC.ErrorCode.{i}.Value", published: true}

    # Names in the standard's objects. `stbagent check` warns of those without X_.
    # The agent stores URLBackup, but does not move to it.
    - {name: Device.ManagementServer.URLBackup, writable: true}
    - {name: Device.DeviceInfo.FirstUseDate, type: dateTime, file: /var/lib/iptv/first-use}
    - {name: Device.UserInterface.AutoUpdateServer, writable: true}
    - {name: Device.UserInterface.CurrentLanguage, writable: true, value: zh, enum: [zh, en]}
    - {name: Device.UserInterface.Logo.X_CT-COM_BootPicURL, writable: true, apply_file: /var/lib/iptv/boot-logo-url}

  objects:
    - {name: Device.X_CTC_IPTV.ServiceInfo., apply: [/usr/libexec/iptv/set-account]}
    - {name: Device.X_CTC_IPTV.ServiceStatistics., command: [/usr/libexec/iptv/statistics]}

  events: [M CTC LOG_PERIODIC, M X_CTC_SHUT_DOWN, X CTC ALARM, X CTC CLEARALARM, X CTC ErrorCode]
  inform_parameters: [Device.X_CTC_IPTV.STBID, Device.X_CTC_IPTV.ServiceInfo.UserID]

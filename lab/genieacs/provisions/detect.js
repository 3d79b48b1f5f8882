// Tags a box "stbagent" if it runs that agent, and reads what GenieACS needs to
// reach it. The other presets act only on boxes with the tag.
//
// It runs in every session, so it also finds boxes that registered earlier.
// With nothing new to learn it sends no request.
const [oui] = args;
const server = "Device.ManagementServer.";

// The same model may also run another client, which lacks this object.
const isAgent = declare(`${server}X_${oui}_Jitter`, {path: 1}).size > 0;
declare("Tags.stbagent", null, {value: isAgent});
if (!isAgent) return;

// GenieACS gives each box its own start of the day.
const daily = Date.now(24 * 60 * 60 * 1000);
declare("Device.DeviceInfo.ModelName", {value: daily});

// GenieACS sends a UDP connection request only if it has stored both of these.
declare(server + "STUNEnable", {value: daily}, {notification: 1});
declare(server + "UDPConnectionRequestAddress", {value: daily}, {notification: 2});

// While GenieACS has stored an XMPP address, it sends no HTTP connection request. A box
// that has one puts it in its Informs, so this asks only a box that has lost it, as by a rollback.
const jabberId = server + "ConnReqJabberID";
if (declare(jabberId, {value: 1}).value?.[0]) declare(jabberId, {value: Date.now()});

// Gives a box connection request credentials of its own, and optionally its own
// login to the ACS. The passwords come from the extension, because Math.random
// is seeded with the device ID here, and anyone could work out its results.
const [keyID, ownLogin] = args;
const server = "Device.ManagementServer.";

const id = declare("DeviceID.ID", {value: 1}).value[0];
const passwords = ext("stbagent", "passwords", id, keyID);

if (ownLogin) {
  declare(server + "Username", {value: 1}, {value: id});
  declare(server + "Password", {value: 1}, {value: passwords.login});
  // Send the pair now, so that other presets' values cannot split it over two requests.
  commit();
}

// These come last and uncommitted, so they override GenieACS's stock preset "inform".
// A refresh stores a password as empty, and this then sets it again in the same session.
declare(server + "ConnectionRequestUsername", {value: 1}, {value: id});
declare(server + "ConnectionRequestPassword", {value: 1}, {value: passwords.connectionRequest});

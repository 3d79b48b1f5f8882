// A GenieACS extension that derives each box's passwords from the key beside it.
// Nothing is stored for a box, so a refreshed or deleted record locks none out.
"use strict";

const crypto = require("crypto");
const fs = require("fs");
const path = require("path");

const keyFile = path.join(__dirname, "stbagent.key");

// withKey makes a function of the key and the arguments into one that GenieACS can call.
function withKey(compute) {
  return (args, callback) => {
    try {
      const key = fs.readFileSync(keyFile, "utf8").trim();
      if (!key) throw new Error(`${keyFile} is empty`);
      callback(null, compute(key, ...args));
    } catch (error) {
      callback(error);
    }
  };
}

function password(key, purpose, deviceID) {
  return crypto.createHmac("sha256", key).update(`${purpose} ${deviceID}`).digest("hex").slice(0, 32);
}

// login is for cwmp.auth.
exports.login = withKey((key, deviceID) => password(key, "login", deviceID));

// passwords is for the provision. A server with another key must hand out
// nothing, since the other servers would refuse the login.
exports.passwords = withKey((key, deviceID, keyID) => {
  if (crypto.createHash("sha256").update(key).digest("hex") !== keyID) {
    throw new Error(`${keyFile} is not the key that the presets were loaded with`);
  }
  return {
    login: password(key, "login", deviceID),
    connectionRequest: password(key, "connection request", deviceID),
  };
});

// A box that sends BOOTSTRAP may have lost its settings or changed its client,
// so GenieACS forgets what it has read from it. No request goes to the box.
clear("Device", Date.now());

// Sets the windows within which a box delays its Informs. The arguments are
// the OUI, and then names and milliseconds in turn.
const [oui, ...windows] = args;

// An older agent may lack a window. It is passed over, and looked for again daily.
const daily = Date.now(24 * 60 * 60 * 1000);

for (let i = 0; i < windows.length; i += 2) {
  const path = `Device.ManagementServer.X_${oui}_Jitter.${windows[i]}`;
  declare(path, {path: daily, value: daily}, {value: windows[i + 1]});
}

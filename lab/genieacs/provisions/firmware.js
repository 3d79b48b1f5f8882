// Offers an image to a share of the boxes that run one of the given versions.
//
// A box that has accepted the Download is tagged, and is not offered that image
// again. Otherwise GenieACS would repeat an upgrade that fails or rolls back
// without end. Remove the tag to try once more.
const [file, percent, ...fromVersions] = args;
const tagPrefix = "Tags.stbagent-offered-";
// GenieACS escapes other characters in a tag's path, and begins each escape with "0x".
const offeredTag = tagPrefix + file.replace(/[^A-Za-z0-9-]|0x/g, "_");

const id = declare("DeviceID.ID", {value: 1});
const version = declare("Device.DeviceInfo.SoftwareVersion", {value: 1});
const tags = Array.from(declare("Tags.*", {value: 1}), (tag) => tag.path);
if (tags.includes(offeredTag) || !fromVersions.includes(version.value[0])) return;

// The draw is fixed for a box and an image, so a larger share includes a smaller one.
Math.random.seed(`${id.value[0]} ${file}`);
const isInShare = Math.random() * 100 < percent;
if (!isInShare && !tags.includes("Tags.stbagent-pilot")) return;

const download = `Downloads.[FileType:"1 Firmware Upgrade Image",FileName:${JSON.stringify(file)}]`;
declare(download, {path: 1}, {path: 1});
declare(download + ".Download", {value: 1}, {value: Date.now()});
// If the box refuses the request or the session breaks off, the script ends here.
commit();

for (const tag of tags.filter((path) => path.startsWith(tagPrefix))) {
  declare(tag, null, {value: false});
}
declare(offeredTag, null, {value: true});
// Store the tag before another preset can fail and end this run.
commit();

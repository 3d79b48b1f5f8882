# Written by "make yocto-modules" from go.mod and LICENSE.

STBAGENT_OWN_LICENSE = "LicenseRef-stbagent"
STBAGENT_LINKED_LICENSES = "Apache-2.0 BSD-2-Clause BSD-3-Clause EPL-2.0 ISC MIT"

SRC_URI += "\
    gomod://aead.dev/minisign;version=v0.3.0;sha256sum=b766accc5a5e1961ce2ae0a37ce937eeab9e877a48ec918f557a9c6c4fa528a0 \
    gomod://github.com/beevik/etree;version=v1.8.1;sha256sum=c0338bfc955c839a435fc49156536be7e39525455412940f12ef1e0a903ee706 \
    gomod://github.com/coder/websocket;version=v1.8.17;sha256sum=10a63ebef86070631b78af9f0a63bf732598b4bd31afe1ca28a04d0db0b123cc \
    gomod://github.com/eclipse/paho.golang;version=v0.24.0;sha256sum=ffa35a1b667c5bdb2205ccf7f405c68939a469fbb1aa9d7aed3056873c86833a \
    gomod://github.com/fsnotify/fsnotify;version=v1.9.0;sha256sum=94e64824b23591b7aa504e3321d5ec3f57de88f4d49882eaefbbf6820dab746e \
    gomod://github.com/go-viper/mapstructure/v2;version=v2.4.0;sha256sum=33e0398e34eca4b1b8c9d91318dd3be871811aee6e2ababc82c02280dcca296a \
    gomod://github.com/moby/sys/mountinfo;version=v0.8.0;sha256sum=cf7fa83ff75c5ad0c4b615afe62d933bd83f83d0cba1836aaa20901d5b042601 \
    gomod://github.com/pelletier/go-toml/v2;version=v2.2.4;sha256sum=82162be7b85077f3be49bfe0f1e01f308b9c9554c72a980a22a34432f94885f0 \
    gomod://github.com/sagikazarmark/locafero;version=v0.11.0;sha256sum=6c2a9bdf9567f63caebf47694d94acd4350b1d4d69f13c3188f4e7e82939f6a5 \
    gomod://github.com/sourcegraph/conc;version=v0.3.1-0.20240121214520-5f936abd7ae8;sha256sum=6db56fe285f78ba994a77d676d790b1db85a47cc8948a42d4c2f6ca6200b9413 \
    gomod://github.com/spf13/afero;version=v1.15.0;sha256sum=d03a0bbce87eeaa1c23f0c0276707bb2d59f46efee875d7d7f1d570201be6e1f \
    gomod://github.com/spf13/cast;version=v1.10.0;sha256sum=7c7ba27f9979ada980c2a69f6b2fdf7b4ce1f2b766e245c0a4716f546ad7ddce \
    gomod://github.com/spf13/pflag;version=v1.0.10;sha256sum=a246b8c9d3daa87d6c634cdfee1bdf7fa53d5817eeef4fa0c6da43edd12de4ca \
    gomod://github.com/spf13/viper;version=v1.21.0;sha256sum=4096e4ccdbb74027c49f0dfede6d67193053b0d1c1ecce57543cf3dacc7b249e \
    gomod://github.com/subosito/gotenv;version=v1.6.0;sha256sum=142db3dd2328e744c157e85cf3291d027013b79f92a45984f860fe38bc0f1f8d \
    gomod://go.bug.st/serial;version=v1.8.0;sha256sum=378c14e9abfbee0dcf681ce6603a5d21ce10bdb2930a4aedc571aa0e6eb2fb93 \
    gomod://go.yaml.in/yaml/v3;version=v3.0.6;sha256sum=5ec6b154ced05b5fe8b15aef1287d647a70c9a53f43aa14e42d2bb5aee6cffac \
    gomod://golang.org/x/crypto;version=v0.60.0;sha256sum=9e6c799df7d9d95a47ca1773ba0d141ca6068059c9169bc79c18fe0e5b5e27a1 \
    gomod://golang.org/x/net;version=v0.63.0;sha256sum=e155ed7fbcd5c8b799daca68c0a7bdf31eb793bda052eda207d1faf25863fffc \
    gomod://golang.org/x/sync;version=v0.25.0;sha256sum=c27da17d7e217dec0c2f8c715e5ce2b92815fa76fc08da13c41a73dd6a67dfe0 \
    gomod://golang.org/x/sys;version=v0.50.0;sha256sum=b115e8a144a7c9d1df3ffb8af20b283e162844b5b624a97ee342955cca69b9e6 \
    gomod://golang.org/x/text;version=v0.44.0;sha256sum=e51c60a7d121a493048b1638023983ce183bd5d70df1db495423ce1415663202 \
    gomod://google.golang.org/protobuf;version=v1.36.12;sha256sum=68f8a3174aff42950fd9bd02c11b45c6986eb8060508d124d1c3dd6bf86b9be6 \
    gomod://mellium.im/sasl;version=v0.3.2;sha256sum=cb2f1c97b19f0dd7ee554d168cb982a5a1d117e4f2e8f63c075bb94dd2a2586f \
"

LIC_FILES_CHKSUM = "\
    file://src/${GO_IMPORT}/LICENSE;md5=2db440b13b6d262970a4fc3c04a326d4 \
    file://pkg/mod/aead.dev/minisign@v0.3.0/LICENSE;md5=dc2090b454a6572cd35920c952f1f18c \
    file://pkg/mod/github.com/beevik/etree@v1.8.1/LICENSE;md5=5220faf6133cbaef3cb62eee4bc0e09e \
    file://pkg/mod/github.com/coder/websocket@v1.8.17/LICENSE.txt;md5=6be4dff96499e563e8b776f92bf18876 \
    file://pkg/mod/github.com/eclipse/paho.golang@v0.24.0/LICENSE;md5=dcdb33474b60c38efd27356d8f2edec7 \
    file://pkg/mod/github.com/eclipse/paho.golang@v0.24.0/edl-v10;md5=3adfcc70f5aeb7a44f3f9b495aa1fbf3 \
    file://pkg/mod/github.com/fsnotify/fsnotify@v1.9.0/LICENSE;md5=8bae8b116e2cfd723492b02d9a212fe2 \
    file://pkg/mod/github.com/go-viper/mapstructure/v2@v2.4.0/LICENSE;md5=3f7765c3d4f58e1f84c4313cecf0f5bd \
    file://pkg/mod/github.com/moby/sys/mountinfo@v0.8.0/LICENSE;md5=3b83ef96387f14655fc854ddc3c6bd57 \
    file://pkg/mod/github.com/pelletier/go-toml/v2@v2.2.4/LICENSE;md5=390892c6562af0d807e527b06d635f94 \
    file://pkg/mod/github.com/sagikazarmark/locafero@v0.11.0/LICENSE;md5=6e63b3f726f4acaf0ce766e25bcdaf04 \
    file://pkg/mod/github.com/sourcegraph/conc@v0.3.1-0.20240121214520-5f936abd7ae8/LICENSE;md5=c001385e94f81477d77ffaf4321c647d \
    file://pkg/mod/github.com/spf13/afero@v1.15.0/LICENSE.txt;md5=920d76114a32b0fb75b3f2718c5a91be \
    file://pkg/mod/github.com/spf13/cast@v1.10.0/LICENSE;md5=67fac7567cbf6ba946e5576d590b1ed4 \
    file://pkg/mod/github.com/spf13/pflag@v1.0.10/LICENSE;md5=1e8b7dc8b906737639131047a590f21d \
    file://pkg/mod/github.com/spf13/viper@v1.21.0/LICENSE;md5=67fac7567cbf6ba946e5576d590b1ed4 \
    file://pkg/mod/github.com/subosito/gotenv@v1.6.0/LICENSE;md5=0873257f40b8747d351ccc4288d06a40 \
    file://pkg/mod/go.bug.st/serial@v1.8.0/LICENSE;md5=6d76123cc4ba1191dac3099b3828cdd4 \
    file://pkg/mod/go.yaml.in/yaml/v3@v3.0.6/LICENSE;md5=3c91c17266710e16afdbb2b6d15c761c \
    file://pkg/mod/go.yaml.in/yaml/v3@v3.0.6/NOTICE;md5=6964839e54f4fefcdae13f22b92d0fbb \
    file://pkg/mod/golang.org/x/crypto@v0.60.0/LICENSE;md5=7998cb338f82d15c0eff93b7004d272a \
    file://pkg/mod/golang.org/x/crypto@v0.60.0/PATENTS;md5=3a55d95595a6f9e37dee53826b4daff2 \
    file://pkg/mod/golang.org/x/net@v0.63.0/LICENSE;md5=7998cb338f82d15c0eff93b7004d272a \
    file://pkg/mod/golang.org/x/net@v0.63.0/PATENTS;md5=3a55d95595a6f9e37dee53826b4daff2 \
    file://pkg/mod/golang.org/x/sync@v0.25.0/LICENSE;md5=7998cb338f82d15c0eff93b7004d272a \
    file://pkg/mod/golang.org/x/sync@v0.25.0/PATENTS;md5=3a55d95595a6f9e37dee53826b4daff2 \
    file://pkg/mod/golang.org/x/sys@v0.50.0/LICENSE;md5=7998cb338f82d15c0eff93b7004d272a \
    file://pkg/mod/golang.org/x/sys@v0.50.0/PATENTS;md5=3a55d95595a6f9e37dee53826b4daff2 \
    file://pkg/mod/golang.org/x/text@v0.44.0/LICENSE;md5=7998cb338f82d15c0eff93b7004d272a \
    file://pkg/mod/golang.org/x/text@v0.44.0/PATENTS;md5=3a55d95595a6f9e37dee53826b4daff2 \
    file://pkg/mod/google.golang.org/protobuf@v1.36.12/LICENSE;md5=02d4002e9171d41a8fad93aa7faf3956 \
    file://pkg/mod/google.golang.org/protobuf@v1.36.12/PATENTS;md5=3a55d95595a6f9e37dee53826b4daff2 \
    file://pkg/mod/mellium.im/sasl@v0.3.2/LICENSE;md5=e1d2eb5581a90fd8c88d6f32249302bb \
"

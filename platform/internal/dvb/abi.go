package dvb

import "unsafe"

// This file mirrors linux/dvb/frontend.h. The comment that ends a line is the C
// expression for its constant, index or field offset, and a test has a C
// compiler check each one for each CPU.

const (
	pointerSize = unsafe.Sizeof(uintptr(0)) // sizeof(void *)

	requestBase  = directionRead | 'o'<<8                                   // _IOC(_IOC_READ, 'o', 0, 0)
	getInfo      = requestBase | 61 | unsafe.Sizeof(frontendInfo{})<<16     // FE_GET_INFO
	readStatus   = requestBase | 69 | 4<<16                                 // FE_READ_STATUS
	readBER      = requestBase | 70 | 4<<16                                 // FE_READ_BER
	readStrength = requestBase | 71 | 2<<16                                 // FE_READ_SIGNAL_STRENGTH
	readSNR      = requestBase | 72 | 2<<16                                 // FE_READ_SNR
	readBlocks   = requestBase | 73 | 4<<16                                 // FE_READ_UNCORRECTED_BLOCKS
	getFrontend  = requestBase | 77 | unsafe.Sizeof(legacyParameters{})<<16 // FE_GET_FRONTEND
	getProperty  = requestBase | 83 | unsafe.Sizeof(propertyList{})<<16     // FE_GET_PROPERTY

	hasLock     = 0x10      // FE_HAS_LOCK
	canTurboFEC = 0x8000000 // FE_CAN_TURBO_FEC
	systemTurbo = 17        // SYS_TURBO

	propFrequency        = 3  // DTV_FREQUENCY
	propModulation       = 4  // DTV_MODULATION
	propBandwidth        = 5  // DTV_BANDWIDTH_HZ
	propSymbolRate       = 8  // DTV_SYMBOL_RATE
	propInnerFEC         = 9  // DTV_INNER_FEC
	propSystem           = 17 // DTV_DELIVERY_SYSTEM
	propCodeRateHP       = 36 // DTV_CODE_RATE_HP
	propGuardInterval    = 38 // DTV_GUARD_INTERVAL
	propTransmissionMode = 39 // DTV_TRANSMISSION_MODE
	propSystems          = 44 // DTV_ENUM_DELSYS
	propStrength         = 62 // DTV_STAT_SIGNAL_STRENGTH
	propCNR              = 63 // DTV_STAT_CNR
	propErrorsBefore     = 64 // DTV_STAT_PRE_ERROR_BIT_COUNT
	propBitsBefore       = 65 // DTV_STAT_PRE_TOTAL_BIT_COUNT
	propErrorsAfter      = 66 // DTV_STAT_POST_ERROR_BIT_COUNT
	propBitsAfter        = 67 // DTV_STAT_POST_TOTAL_BIT_COUNT
	propErrorBlocks      = 68 // DTV_STAT_ERROR_BLOCK_COUNT

	scaleDecibel  = 1 // FE_SCALE_DECIBEL
	scaleRelative = 2 // FE_SCALE_RELATIVE
	scaleCounter  = 3 // FE_SCALE_COUNTER

	// The union in a property is packed, so it is taken apart as bytes.
	propertySize   = unsafe.Sizeof(property{}) // sizeof(struct dtv_property)
	firstStatistic = 1                         // offsetof(struct dtv_fe_stats, stat)
	statisticSize  = 9                         // sizeof(struct dtv_stats)
	statisticValue = 1                         // offsetof(struct dtv_stats, svalue)
	maxStatistics  = 4                         // MAX_DTV_STATS
	bufferSize     = 32                        // offsetof(struct dtv_property, u.buffer.len) - offsetof(struct dtv_property, u.buffer.data)
)

type property struct {
	command uint32 // offsetof(struct dtv_property, cmd)
	_       [3]uint32
	union   [48 + pointerSize]byte // offsetof(struct dtv_property, u)
	_       int32                  // offsetof(struct dtv_property, result)
}

type propertyList struct {
	count uint32    // offsetof(struct dtv_properties, num)
	first *property // offsetof(struct dtv_properties, props)
}

type frontendInfo struct {
	name         [128]byte // offsetof(struct dvb_frontend_info, name)
	kind         uint32    // offsetof(struct dvb_frontend_info, type)
	_            [8]uint32
	capabilities uint32 // offsetof(struct dvb_frontend_info, caps)
}

type legacyParameters struct {
	frequency  uint32 // offsetof(struct dvb_frontend_parameters, frequency)
	_          uint32
	symbolRate uint32 // offsetof(struct dvb_frontend_parameters, u.qam.symbol_rate)
	_          [6]uint32
}

type medium uint8

const (
	terrestrial medium = iota + 1
	cable
	satellite
	analog
)

type system struct {
	name   string
	medium medium
}

var systems = [...]system{
	1:  {"DVB-C", cable},         // SYS_DVBC_ANNEX_A
	2:  {"J.83B", cable},         // SYS_DVBC_ANNEX_B
	3:  {"DVB-T", terrestrial},   // SYS_DVBT
	4:  {"DSS", satellite},       // SYS_DSS
	5:  {"DVB-S", satellite},     // SYS_DVBS
	6:  {"DVB-S2", satellite},    // SYS_DVBS2
	8:  {"ISDB-T", terrestrial},  // SYS_ISDBT
	9:  {"ISDB-S", satellite},    // SYS_ISDBS
	10: {"ISDB-C", cable},        // SYS_ISDBC
	11: {"ATSC", terrestrial},    // SYS_ATSC
	13: {"DTMB", terrestrial},    // SYS_DTMB
	16: {"DVB-T2", terrestrial},  // SYS_DVBT2
	17: {"Turbo-FEC", satellite}, // SYS_TURBO
	18: {"J.83C", cable},         // SYS_DVBC_ANNEX_C
}

// systemOfKind stands in where a driver cannot name its delivery system.
var systemOfKind = [...]uint8{
	0: 5,  // FE_QPSK
	1: 1,  // FE_QAM
	2: 3,  // FE_OFDM
	3: 11, // FE_ATSC
}

var modulations = [...]string{
	0:  "QPSK",    // QPSK
	1:  "16QAM",   // QAM_16
	2:  "32QAM",   // QAM_32
	3:  "64QAM",   // QAM_64
	4:  "128QAM",  // QAM_128
	5:  "256QAM",  // QAM_256
	7:  "8VSB",    // VSB_8
	8:  "16VSB",   // VSB_16
	9:  "8PSK",    // PSK_8
	10: "16APSK",  // APSK_16
	11: "32APSK",  // APSK_32
	12: "DQPSK",   // DQPSK
	13: "4QAM-NR", // QAM_4_NR
}

var codeRates = [...]string{
	1:  "1/2",  // FEC_1_2
	2:  "2/3",  // FEC_2_3
	3:  "3/4",  // FEC_3_4
	4:  "4/5",  // FEC_4_5
	5:  "5/6",  // FEC_5_6
	6:  "6/7",  // FEC_6_7
	7:  "7/8",  // FEC_7_8
	8:  "8/9",  // FEC_8_9
	10: "3/5",  // FEC_3_5
	11: "9/10", // FEC_9_10
	12: "2/5",  // FEC_2_5
}

var guardIntervals = [...]string{
	0:  "1/32",   // GUARD_INTERVAL_1_32
	1:  "1/16",   // GUARD_INTERVAL_1_16
	2:  "1/8",    // GUARD_INTERVAL_1_8
	3:  "1/4",    // GUARD_INTERVAL_1_4
	5:  "1/128",  // GUARD_INTERVAL_1_128
	6:  "19/128", // GUARD_INTERVAL_19_128
	7:  "19/256", // GUARD_INTERVAL_19_256
	8:  "PN420",  // GUARD_INTERVAL_PN420
	9:  "PN595",  // GUARD_INTERVAL_PN595
	10: "PN945",  // GUARD_INTERVAL_PN945
}

var transmissionModes = [...]string{
	0: "2k",    // TRANSMISSION_MODE_2K
	1: "8k",    // TRANSMISSION_MODE_8K
	3: "4k",    // TRANSMISSION_MODE_4K
	4: "1k",    // TRANSMISSION_MODE_1K
	5: "16k",   // TRANSMISSION_MODE_16K
	6: "32k",   // TRANSMISSION_MODE_32K
	7: "C1",    // TRANSMISSION_MODE_C1
	8: "C3780", // TRANSMISSION_MODE_C3780
}

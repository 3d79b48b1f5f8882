include $(BR2_EXTERNAL_STBAGENT_PATH)/package/stbagent/stbagent.mk

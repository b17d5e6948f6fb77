// There is no Go here. This file keeps ./... out of the SDKs and whatever they install.
module github.com/reckon/reckon/flight/sdk

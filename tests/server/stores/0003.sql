BEGIN TRANSACTION;
CREATE TABLE lightloom_drains (
	server TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	PRIMARY KEY (server, owner)
);
INSERT INTO "lightloom_drains" VALUES('r1.s5','operator');
INSERT INTO "lightloom_drains" VALUES('r1.s5','slurm');
INSERT INTO "lightloom_drains" VALUES('r1.s6','slurm');
INSERT INTO "lightloom_drains" VALUES('r1.s14','watch');
CREATE TABLE lightloom_events (
	id INTEGER NOT NULL, 
	time DOUBLE NOT NULL, 
	kind TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	tenant TEXT, 
	generation INTEGER, 
	reason TEXT NOT NULL, actor TEXT, host TEXT, hits TEXT DEFAULT '[]' NOT NULL, kept_for TEXT DEFAULT 'operator' NOT NULL, number BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "lightloom_events" VALUES(13,1798590207.57546,'drained','r1.s5',NULL,NULL,'r1-s5 (r1.s5) is to be kept empty for slurm','operator','r1-s5','[]','operator',9);
INSERT INTO "lightloom_events" VALUES(14,1.79859020760607767105e+09,'drained','r1.s6',NULL,NULL,'r1-s6 (r1.s6) is to be kept empty for slurm','operator','r1-s6','[]','operator',10);
INSERT INTO "lightloom_events" VALUES(15,1.7985902076510527134e+09,'placed','gone','alice',1,'alice asked for it','alice',NULL,'[]','alice',5);
INSERT INTO "lightloom_events" VALUES(16,1.79859020766956067085e+09,'ready','gone','alice',1,'the devices hold its circuits',NULL,NULL,'[]','alice',6);
INSERT INTO "lightloom_events" VALUES(17,1.79859020771147751814e+09,'released','gone','alice',2,'operator deleted it','operator',NULL,'[]','alice',7);
INSERT INTO "lightloom_events" VALUES(18,1.7985902077303090095e+09,'freed','gone','alice',2,'its hardware is free',NULL,NULL,'[]','alice',8);
INSERT INTO "lightloom_events" VALUES(19,1.79859418274696755408e+09,'held','r1.s14',NULL,NULL,'r1-s14 is held for an error rate of 3.0e-04, past what FEC corrects on eth0',NULL,'r1-s14','[]','operator',11);
INSERT INTO "lightloom_events" VALUES(20,1798594182.74736,'drained','r1.s14',NULL,NULL,'r1-s14 (r1.s14) is to be kept empty for watch','watch','r1-s14','[]','operator',12);
CREATE TABLE lightloom_evictions (
	kept_for TEXT NOT NULL, 
	last_id BIGINT NOT NULL, last_number BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (kept_for)
);
INSERT INTO "lightloom_evictions" VALUES('',0,0);
INSERT INTO "lightloom_evictions" VALUES('operator',12,8);
INSERT INTO "lightloom_evictions" VALUES('alice',8,4);
CREATE TABLE lightloom_faults (
	id TEXT NOT NULL, 
	part TEXT NOT NULL, 
	since DOUBLE NOT NULL, reason TEXT, hits TEXT DEFAULT '[]' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "lightloom_faults" VALUES('r0.s0','r0.s0',1.79859020743825173379e+09,NULL,'[{"tenant":"alice","name":"hers","action":"repaired","left":["r0-s0"],"joined":["r1-s1"]}]');
INSERT INTO "lightloom_faults" VALUES('r1.s0','r1.s0',1798590207.49889,NULL,'[{"tenant":"operator","name":"pinned","action":"broken","left":[],"joined":[]}]');
CREATE TABLE lightloom_holds (
	host TEXT NOT NULL, 
	acted TEXT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (host)
);
INSERT INTO "lightloom_holds" VALUES('r1.s14','the fabric','{"host":"r1.s14","port":"eth0","reason":"an error rate of 3.0e-04, past what FEC corrects","per_day":4.0,"since_s":1798594182.7359233,"seen_until_s":4908994182.695287,"foreseen_until_s":-1e+18}');
CREATE TABLE lightloom_predictors (
	name TEXT NOT NULL, 
	snapshot TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "lightloom_predictors" VALUES('triage','{"version":1,"now_s":1798594182.7359233,"fleet":{"watched_server_s":135179.34497213364,"faults":0,"repeats":[0.0,0.0],"unfaded":[0.0,0.0]},"faults":{},"struck":{},"moves":[],"standing":0,"doubt":null,"handover":null,"balance":0.020000000000000018,"excess_error":0.0,"handovers":{"stale":1},"modules":{},"occupants":{},"shared_serials":[]}');
INSERT INTO "lightloom_predictors" VALUES('watch','{"version":1,"now_s":1798594182.7359233,"hosts":["r0.s0","r0.s1","r0.s2","r0.s3","r0.s4","r0.s5","r0.s6","r0.s7","r0.s8","r0.s9","r0.s10","r0.s11","r0.s12","r0.s13","r0.s14","r0.s15","r0.s16","r1.s0","r1.s1","r1.s2","r1.s3","r1.s4","r1.s5","r1.s6","r1.s7","r1.s8","r1.s9","r1.s10","r1.s11","r1.s12","r1.s13","r1.s14","r1.s15","r1.s16"],"overruled":{},"due":{},"turned":[[["r1.s14","eth0"],1798594182.6952865]],"tally":{"faults":0,"avoided":0,"held_s":0.0,"deployed_avoided":0,"deployed_held_s":0.0},"balances":[0.0,0.0],"other_fleet":{"watched_server_s":135179.34497213364,"faults":2,"repeats":[0.0,0.0],"unfaded":[1.760469026486516,1.9920429386471445]},"other_faults":{"r0.s0":[1.0,1798590207.4382517,1.0,1.0],"r1.s0":[1.0,1798590207.49889,1.0,1.0]},"dark":{}}');
INSERT INTO "lightloom_predictors" VALUES('watch link 0308beb1bc8ff164e2a21b6b3a73e0a4','{"link":{"host":"r1.s14","port":"eth0","serial":"A1","time_s":1798594182.6952865,"wear_s":1798594182.6952865,"read_s":{"table":1798594182.6952865},"counters":{"flaps table":0},"rises":{},"drifts":{"rx":{"first_s":1798594182.6952865,"time_s":1798594182.6952865,"last":1.0,"before":1.0,"usual":1.0,"best":1.0,"mark":1.0,"marked_s":1798594182.6952865,"jitter":0.0,"readings":1},"ber":{"first_s":1798594182.6952865,"time_s":1798594182.6952865,"last":-3.5228787452803374,"before":-3.5228787452803374,"usual":-3.5228787452803374,"best":-3.5228787452803374,"mark":-3.5228787452803374,"marked_s":1798594182.6952865,"jitter":0.0,"readings":1}},"signs":{"fec":{"per_day":4.0,"time_s":1798594182.6952865,"reason":"an error rate of 3.0e-04, past what FEC corrects"}},"lit":40,"dark":0},"hosts":["r1.s14"],"readings":[{"time":1798594182.6952865,"pre_fec_ber":0.0003,"rx_dbm":-1.0,"tx_dbm":null,"bias_ma":40.0,"link_downs":0}]}');
INSERT INTO "lightloom_predictors" VALUES('triage module 250b61b4c036cecb3613f7a96153d1a4','{"key":"serial A1","place":"(''r1.s14'', ''eth0'', False)","module":{"host":"r1.s14","port":"eth0","module":"eth0","serial":"A1","time_s":1798594182.6952865,"servers":["r1.s14"],"left":null,"lanes":{"1 mA table":[1798594182.6952865,[[1798594182.6952865,40.0,null,1]],false,0.00019164955509924707,"lane 1: no margin is thin, and there is no bias trend yet"]}}}');
CREATE TABLE lightloom_site (
	document TEXT NOT NULL
);
INSERT INTO "lightloom_site" VALUES('{"real_devices":[],"hosts":["r0-s0","r0-s1","r0-s2","r0-s3","r0-s4","r0-s5","r0-s6","r0-s7","r0-s8","r0-s9","r0-s10","r0-s11","r0-s12","r0-s13","r0-s14","r0-s15","r0-s16","r1-s0","r1-s1","r1-s2","r1-s3","r1-s4","r1-s5","r1-s6","r1-s7","r1-s8","r1-s9","r1-s10","r1-s11","r1-s12","r1-s13","r1-s14","r1-s15","r1-s16"]}');
CREATE TABLE lightloom_slices (
	tenant TEXT NOT NULL, 
	name TEXT NOT NULL, 
	state TEXT NOT NULL, 
	generation INTEGER NOT NULL, 
	reason TEXT NOT NULL, 
	retiring TEXT NOT NULL, 
	layout TEXT NOT NULL, stamp TEXT DEFAULT '0' NOT NULL, notice DOUBLE, move_reason TEXT, move_deadline DOUBLE, hindrance TEXT, 
	PRIMARY KEY (tenant, name)
);
INSERT INTO "lightloom_slices" VALUES('operator','pinned','broken',1,'r1-s0 (r1.s0) is down; pinned is broken','{"chips":[],"strands":[]}','{"sides":[1,2,2],"dims":[1,2,2],"twisted":false,"chips":["r1.s0.c0","r1.s0.c1","r1.s0.c2","r1.s0.c3"],"links":[[0,0,1,0,1],[0,1,1,1,1],[0,2,1,3,1],[0,3,2,3,2],[0,4,2,5,2],[0,5,2,4,2],[1,2,3,2,2],[1,4,3,5,2],[1,5,3,4,2],[2,0,3,0,1],[2,1,3,1,1],[2,2,3,3,1]],"best_effort":true}','69ada9878c16e0ba',NULL,NULL,NULL,'a best-effort slice never changes servers: it comes back when the operator clears a fault; or delete the slice and ask again');
INSERT INTO "lightloom_slices" VALUES('alice','hers','ready',2,'the devices hold its circuits','{"chips":[],"strands":[]}','{"sides":[2,2,1],"dims":[1,2,2],"twisted":false,"chips":["r1.s1.c0","r1.s1.c1","r1.s1.c2","r1.s1.c3"],"links":[[0,0,1,0,1],[0,1,1,1,1],[0,2,1,3,1],[0,3,2,3,2],[0,4,2,5,2],[0,5,2,4,2],[1,2,3,2,2],[1,4,3,5,2],[1,5,3,4,2],[2,0,3,0,1],[2,1,3,1,1],[2,2,3,3,1]]}','7cb0b163129998fd',NULL,NULL,NULL,NULL);
CREATE TABLE lightloom_store (
	owner TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	cluster TEXT NOT NULL, 
	PRIMARY KEY (owner)
);
INSERT INTO "lightloom_store" VALUES('lightloom-3cf632',15,'{"racks":2,"pods":1,"fabric":"photonic","rack_shape":[4,4,4],"server_shape":[2,2,1],"switched_server_chips":4,"fibers_per_pair":4,"spare_servers":1,"spare_fibers":4,"spare_leads":false}');
CREATE TABLE lightloom_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT lightloom_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "lightloom_version" VALUES('0003');
CREATE INDEX lightloom_events_by_number ON lightloom_events (kept_for, number);
COMMIT;

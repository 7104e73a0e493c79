BEGIN TRANSACTION;
CREATE TABLE lightloom_drains (
	server TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	PRIMARY KEY (server, owner)
);
INSERT INTO "lightloom_drains" VALUES('r1.s5','operator');
INSERT INTO "lightloom_drains" VALUES('r1.s5','slurm');
INSERT INTO "lightloom_drains" VALUES('r1.s6','slurm');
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
INSERT INTO "lightloom_events" VALUES(11,1.79859020750006461143e+09,'spares','r1.s0',NULL,NULL,'the standby module of r1-s8 now belongs on r1-s0',NULL,'r1-s0','[]','operator',7);
INSERT INTO "lightloom_events" VALUES(12,1.79859020754777717589e+09,'drained','r1.s5',NULL,NULL,'r1-s5 (r1.s5) is to be kept empty','operator','r1-s5','[]','operator',8);
INSERT INTO "lightloom_events" VALUES(13,1798590207.57546,'drained','r1.s5',NULL,NULL,'r1-s5 (r1.s5) is to be kept empty for slurm','operator','r1-s5','[]','operator',9);
INSERT INTO "lightloom_events" VALUES(14,1.79859020760607767105e+09,'drained','r1.s6',NULL,NULL,'r1-s6 (r1.s6) is to be kept empty for slurm','operator','r1-s6','[]','operator',10);
INSERT INTO "lightloom_events" VALUES(15,1.7985902076510527134e+09,'placed','gone','alice',1,'alice asked for it','alice',NULL,'[]','alice',5);
INSERT INTO "lightloom_events" VALUES(16,1.79859020766956067085e+09,'ready','gone','alice',1,'the devices hold its circuits',NULL,NULL,'[]','alice',6);
INSERT INTO "lightloom_events" VALUES(17,1.79859020771147751814e+09,'released','gone','alice',2,'operator deleted it','operator',NULL,'[]','alice',7);
INSERT INTO "lightloom_events" VALUES(18,1.7985902077303090095e+09,'freed','gone','alice',2,'its hardware is free',NULL,NULL,'[]','alice',8);
CREATE TABLE lightloom_evictions (
	kept_for TEXT NOT NULL, 
	last_id BIGINT NOT NULL, last_number BIGINT DEFAULT '0' NOT NULL, 
	PRIMARY KEY (kept_for)
);
INSERT INTO "lightloom_evictions" VALUES('',0,0);
INSERT INTO "lightloom_evictions" VALUES('operator',10,6);
INSERT INTO "lightloom_evictions" VALUES('alice',8,4);
CREATE TABLE lightloom_faults (
	id TEXT NOT NULL, 
	part TEXT NOT NULL, 
	since DOUBLE NOT NULL, reason TEXT, hits TEXT DEFAULT '[]' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "lightloom_faults" VALUES('r0.s0','r0.s0',1.79859020743825173379e+09,NULL,'[{"tenant":"alice","name":"hers","action":"repaired","left":["r0-s0"],"joined":["r1-s1"]}]');
INSERT INTO "lightloom_faults" VALUES('r1.s0','r1.s0',1798590207.49889,NULL,'[{"tenant":"operator","name":"pinned","action":"broken","left":[],"joined":[]}]');
CREATE TABLE lightloom_predictors (
	name TEXT NOT NULL, 
	snapshot TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "lightloom_predictors" VALUES('triage','{"version":1,"now_s":1798590207.4995265,"fleet":{"watched_server_s":21.307481288909912,"faults":2,"repeats":[0.0,0.0],"unfaded":[1.9999980132577713,1.9999999379142468]},"faults":{"r0.s0":[1.0,1798590207.4382517,1.0,1.0],"r1.s0":[1.0,1798590207.49889,1.0,1.0]},"struck":{},"moves":[["r0.s8","r1.s0"],["r1.s8","r0.s0"]],"standing":2,"doubt":null,"handover":null,"balance":0.020000000000000018,"excess_error":0.0,"handovers":{"stale":1},"modules":{},"occupants":{},"shared_serials":[]}');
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
INSERT INTO "lightloom_store" VALUES('lightloom-3cf632',14,'{"racks":2,"pods":1,"fabric":"photonic","rack_shape":[4,4,4],"server_shape":[2,2,1],"switched_server_chips":4,"fibers_per_pair":4,"spare_servers":1,"spare_fibers":4,"spare_leads":false}');
CREATE TABLE lightloom_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT lightloom_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "lightloom_version" VALUES('0003');
CREATE INDEX lightloom_events_by_number ON lightloom_events (kept_for, number);
COMMIT;

BEGIN TRANSACTION;
CREATE TABLE lightloom_drains (
	server TEXT NOT NULL, 
	PRIMARY KEY (server)
);
INSERT INTO "lightloom_drains" VALUES('r1.s2');
CREATE TABLE lightloom_events (
	id INTEGER NOT NULL, 
	time DOUBLE NOT NULL, 
	kind TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	tenant TEXT, 
	generation INTEGER, 
	reason TEXT NOT NULL, actor TEXT, host TEXT, hits TEXT DEFAULT '[]' NOT NULL, kept_for TEXT DEFAULT 'operator' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "lightloom_events" VALUES(1,1.79827821015315723416e+09,'placed','ring','alice',1,'alice asked for it','alice',NULL,'[]','alice');
INSERT INTO "lightloom_events" VALUES(2,1.79827821017346596715e+09,'ready','ring','alice',1,'the devices hold its circuits',NULL,NULL,'[]','alice');
INSERT INTO "lightloom_events" VALUES(6,1.79827821031492757794e+09,'fault','ticket-17',NULL,NULL,'r0-s0 (r0.s0) is down; ring now uses r0-s5 in place of r0-s0','operator','r0-s0','[{"tenant":"alice","name":"ring","action":"repaired","left":["r0-s0"],"joined":["r0-s5"]}]','operator');
INSERT INTO "lightloom_events" VALUES(7,1.79827821031418418886e+09,'repaired','ring','alice',2,'r0-s0 (r0.s0) is down; ring now uses r0-s5 in place of r0-s0',NULL,NULL,'[{"tenant":"alice","name":"ring","action":"repaired","left":["r0-s0"],"joined":["r0-s5"]}]','alice');
INSERT INTO "lightloom_events" VALUES(8,1.79827821031491065029e+09,'spares','r0.s0',NULL,NULL,'the standby module of r1-s8 now belongs on r0-s0',NULL,'r0-s0','[]','operator');
INSERT INTO "lightloom_events" VALUES(9,1.79827821034421300892e+09,'ready','ring','alice',2,'the devices hold its circuits',NULL,NULL,'[]','alice');
INSERT INTO "lightloom_events" VALUES(10,1.7982782103658053875e+09,'drained','r1.s2',NULL,NULL,'r1-s2 (r1.s2) is to be kept empty; careful is to move','operator','r1-s2','[{"tenant":"operator","name":"careful","action":"announced","left":[],"joined":[]}]','operator');
INSERT INTO "lightloom_events" VALUES(11,1.79827821036571478844e+09,'announced','careful','operator',1,'r1-s2 (r1.s2) is being drained; careful is to move within 182,625 d',NULL,NULL,'[{"tenant":"operator","name":"careful","action":"announced","left":[],"joined":[]}]','operator');
CREATE TABLE lightloom_evictions (
	kept_for TEXT NOT NULL, 
	last_id BIGINT NOT NULL, 
	PRIMARY KEY (kept_for)
);
INSERT INTO "lightloom_evictions" VALUES('',0);
INSERT INTO "lightloom_evictions" VALUES('operator',5);
CREATE TABLE lightloom_faults (
	id TEXT NOT NULL, 
	part TEXT NOT NULL, 
	since DOUBLE NOT NULL, reason TEXT, hits TEXT DEFAULT '[]' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "lightloom_faults" VALUES('ticket-17','r0.s0',1.7982782103122394085e+09,NULL,'[{"tenant":"alice","name":"ring","action":"repaired","left":["r0-s0"],"joined":["r0-s5"]}]');
CREATE TABLE lightloom_predictors (
	name TEXT NOT NULL, 
	snapshot TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "lightloom_predictors" VALUES('triage module 250b61b4c036cecb3613f7a96153d1a4','{"key":"serial A1","place":"(''r0.s4'', ''eth0'', False)","module":{"host":"r0.s4","port":"eth0","module":"eth0","serial":"A1","time_s":1798278210.2772734,"servers":["r0.s4"],"left":null,"lanes":{"1 rise table":[1798278210.2772734,[[1798278210.2772734,111.0,null,1]],false,30.001916495550994,"lane 1: bias +11.0%, past the 10% of a worn laser"]}}}');
INSERT INTO "lightloom_predictors" VALUES('triage','{"version":1,"now_s":1798278210.3144686,"fleet":{"watched_server_s":16.987054347991943,"faults":1,"repeats":[0.0,0.0],"unfaded":[0.9999999284642062,0.9999999977645063]},"faults":{"r0.s0":[1.0,1798278210.3122394,1.0,1.0]},"struck":{},"moves":[["r0.s8","r0.s4"],["r1.s8","r0.s0"]],"standing":2,"doubt":null,"handover":null,"balance":0.010000000000000009,"excess_error":0.0,"handovers":{},"modules":{},"occupants":{},"shared_serials":[]}');
CREATE TABLE lightloom_slices (
	tenant TEXT NOT NULL, 
	name TEXT NOT NULL, 
	state TEXT NOT NULL, 
	generation INTEGER NOT NULL, 
	reason TEXT NOT NULL, 
	retiring TEXT NOT NULL, 
	layout TEXT NOT NULL, stamp TEXT DEFAULT '0' NOT NULL, notice DOUBLE, move_reason TEXT, move_deadline DOUBLE, 
	PRIMARY KEY (tenant, name)
);
INSERT INTO "lightloom_slices" VALUES('operator','careful','ready',1,'r1-s2 (r1.s2) is being drained; careful is to move within 182,625 d','{"chips":[],"strands":[]}','{"sides":[2,2,1],"dims":[1,2,2],"twisted":false,"chips":["r1.s2.c0","r1.s2.c1","r1.s2.c2","r1.s2.c3"],"links":[[0,0,1,0,1],[0,1,1,1,1],[0,2,1,3,1],[0,3,2,3,2],[0,4,2,5,2],[0,5,2,4,2],[1,2,3,2,2],[1,4,3,5,2],[1,5,3,4,2],[2,0,3,0,1],[2,1,3,1,1],[2,2,3,3,1]]}','418ae309e3c972fb',15778800000.0,'r1-s2 (r1.s2) is being drained',1.75770782103657150267e+10);
INSERT INTO "lightloom_slices" VALUES('alice','ring','ready',2,'the devices hold its circuits','{"chips":[],"strands":[]}','{"sides":[2,2,2],"dims":[2,2,2],"twisted":false,"chips":["r0.s5.c0","r0.s5.c1","r0.s5.c2","r0.s5.c3","r0.s4.c0","r0.s4.c1","r0.s4.c2","r0.s4.c3"],"links":[[0,0,1,1,0],[0,1,1,0,0],[0,2,2,3,1],[0,3,2,2,1],[0,4,4,5,2,"r0.w4.p1","r0.w4.p0"],[0,5,2,5,1],[1,2,3,3,1],[1,3,3,2,1],[1,4,5,5,2,"r0.w5.p1","r0.w5.p0"],[1,5,3,5,1],[2,0,3,1,0],[2,1,3,0,0],[2,4,6,5,2,"r0.s4-s5.f0"],[3,4,7,5,2,"r0.s4-s5.f2"],[4,0,5,1,0],[4,1,5,0,0],[4,2,6,3,1],[4,3,6,2,1],[4,4,6,4,1],[5,2,7,3,1],[5,3,7,2,1],[5,4,7,4,1],[6,0,7,1,0],[6,1,7,0,0]]}','77e50a3b973c83c3',300.0,NULL,NULL);
CREATE TABLE lightloom_store (
	owner TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	cluster TEXT NOT NULL, 
	PRIMARY KEY (owner)
);
INSERT INTO "lightloom_store" VALUES('lightloom-635cf3',8,'{"racks":2,"pods":1,"fabric":"photonic","rack_shape":[4,4,4],"server_shape":[2,2,1],"switched_server_chips":4,"fibers_per_pair":4,"spare_servers":1,"spare_fibers":4,"spare_leads":false}');
CREATE TABLE lightloom_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT lightloom_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "lightloom_version" VALUES('0002');
CREATE INDEX lightloom_events_by_keeper ON lightloom_events (kept_for, id);
COMMIT;

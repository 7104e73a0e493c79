BEGIN TRANSACTION;
CREATE TABLE lightloom_drains (
	server TEXT NOT NULL, 
	PRIMARY KEY (server)
);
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
INSERT INTO "lightloom_events" VALUES(1,1.79828190962735652925e+09,'placed','odd','operator',1,'operator asked for it','operator',NULL,'[]','operator');
INSERT INTO "lightloom_events" VALUES(2,1.79828190963855767247e+09,'ready','odd','operator',1,'the devices hold its circuits',NULL,NULL,'[]','operator');
CREATE TABLE lightloom_evictions (
	kept_for TEXT NOT NULL, 
	last_id BIGINT NOT NULL, 
	PRIMARY KEY (kept_for)
);
INSERT INTO "lightloom_evictions" VALUES('',0);
CREATE TABLE lightloom_faults (
	id TEXT NOT NULL, 
	part TEXT NOT NULL, 
	since DOUBLE NOT NULL, reason TEXT, hits TEXT DEFAULT '[]' NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE lightloom_predictors (
	name TEXT NOT NULL, 
	snapshot TEXT NOT NULL, 
	PRIMARY KEY (name)
);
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
INSERT INTO "lightloom_slices" VALUES('operator','odd','ready',1,'the devices hold its circuits','{"chips":[],"strands":[]}','{"sides":[2,2,3],"dims":[2,2,3],"twisted":false,"chips":["r0.s0.c0","r0.s0.c1","r0.s0.c2","r0.s0.c3","r0.s6.c0","r0.s6.c1","r0.s6.c2","r0.s6.c3","r0.s15.c0","r0.s15.c1","r0.s15.c2","r0.s15.c3"],"links":[[0,0,1,1,0],[0,1,1,0,0],[0,2,2,3,1],[0,3,2,2,1],[0,4,4,5,2,"r0.w16.p0","r0.w16.p1","r0.s2-s6.f1"],[1,2,3,3,1],[1,3,3,2,1],[1,4,5,5,2,"r0.w17.p0","r0.w17.p1","r0.s2-s6.f2"],[2,0,3,1,0],[2,1,3,0,0],[2,4,6,5,2,"r0.s0-s4.f1","r0.s4-s6.f1"],[3,4,7,5,2,"r0.s0-s2.f1","r0.s2-s6.f3"],[4,0,5,1,0],[4,1,5,0,0],[4,2,6,3,1],[4,3,6,2,1],[4,4,8,5,2,"r0.s6-s10.f1","r0.s10-s14.f1","r0.w14.p0","r0.w14.p1"],[5,2,7,3,1],[5,3,7,2,1],[5,4,9,5,2,"r0.w6.p0","r0.w6.p1","r0.s7-s11.f1","r0.s11-s15.f1"],[6,0,7,1,0],[6,1,7,0,0],[6,4,10,5,2,"r0.s6-s10.f2","r0.s10-s11.f2","r0.s11-s15.f2"],[7,4,11,5,2,"r0.s6-s7.f2","r0.s7-s11.f2","r0.s11-s15.f3"],[8,0,9,1,0],[8,1,9,0,0],[8,2,10,3,1],[8,3,10,2,1],[8,4,0,5,2,"r0.w43.p1","r0.w43.p0","r0.w18.p1","r0.w18.p0","r0.w0.p1","r0.w0.p0"],[9,2,11,3,1],[9,3,11,2,1],[9,4,1,5,2,"r0.s14-s15.f2","r0.s12-s14.f1","r0.w33.p1","r0.w33.p0"],[10,0,11,1,0],[10,1,11,0,0],[10,4,2,5,2,"r0.s13-s15.f1","r0.s12-s13.f2","r0.w36.p1","r0.w36.p0"],[11,4,3,5,2,"r0.w46.p1","r0.w46.p0","r0.s1-s3.f1","r0.s0-s1.f2"]],"best_effort":true}','46b2b2a8f36bea28',NULL,NULL,NULL);
CREATE TABLE lightloom_store (
	owner TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	cluster TEXT NOT NULL, 
	PRIMARY KEY (owner)
);
INSERT INTO "lightloom_store" VALUES('lightloom-1aed89',2,'{"racks":2,"pods":1,"fabric":"photonic","rack_shape":[4,4,4],"server_shape":[2,2,1],"switched_server_chips":4,"fibers_per_pair":4,"spare_servers":1,"spare_fibers":4,"spare_leads":false}');
CREATE TABLE lightloom_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT lightloom_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "lightloom_version" VALUES('0002');
CREATE INDEX lightloom_events_by_keeper ON lightloom_events (kept_for, id);
COMMIT;

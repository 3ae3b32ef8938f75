<?xml version="1.0" ?>
<Force forceGroup="0" name="DensityForce" periodic="default" type="DensityForce" version="3">
	<Measure kind="switch" text="SMAP R_0=0.3 A=3 B=5 D_MAX=0.9"/>
	<Energy expression=""/>
	<Averaging alpha=".1" beta=".9" interval="0"/>
	<Radii default="1"/>
	<Weights count="3" values="0.33333333333333331 0 -12.010999999999999"/>
	<Particles default="1"/>
	<Sources default="1"/>
	<Groups default="1"/>
</Force>

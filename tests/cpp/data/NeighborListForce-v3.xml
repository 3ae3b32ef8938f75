<?xml version="1.0" ?>
<Force cutoff=".5" forceGroup="0" half="0" name="NeighborListForce" periodic="default" type="NeighborListForce" version="3">
	<Particles default="1"/>
	<Sources default="1"/>
	<Groups default="1"/>
</Force>
